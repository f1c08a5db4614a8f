"""TensorFlow's settings for training. It reads some of them once, so import this before Keras."""

import os

from radiocnn_modules.threads import available_cores

# oneDNN's kernels are slower on convolutions this small.
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
# Without a memory pool, a third of each step goes on page faults.
os.environ.setdefault("TF_CPU_ALLOCATOR_USE_BFC", "true")
os.environ.setdefault("TF_NUM_INTRAOP_THREADS", str(available_cores()))
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
