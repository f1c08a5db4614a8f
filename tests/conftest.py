import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def reference_data():
    """The folder of public data that is not part of this project."""
    folder = os.environ.get("RADIOCNN_REFERENCE_DATA")
    if not folder:
        pytest.skip("RADIOCNN_REFERENCE_DATA is not set")
    return Path(folder)
