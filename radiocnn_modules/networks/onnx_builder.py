"""Write an ONNX graph node by node."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

INPUT = "traces"
# Fixed, since the onnx package's defaults can be newer than ONNX Runtime reads.
OPSET, IR_VERSION = 20, 9


class GraphBuilder:
    """Tensors are names; arrays and lists among a node's inputs become float32 or int64 constants."""

    def __init__(self) -> None:
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

    def add(self, operator: str, *inputs: str | np.ndarray | Sequence[float], **attributes: Any) -> str:
        names = [value if isinstance(value, str) else self._constant(np.asarray(value)) for value in inputs]
        output = f"{operator}_{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, names, [output], name=output, **attributes))
        return output

    def _constant(self, array: np.ndarray) -> str:
        name = f"constant_{len(self._constants)}"
        dtype = np.float32 if array.dtype.kind == "f" else np.int64
        self._constants.append(numpy_helper.from_array(array.astype(dtype), name))
        return name

    def serialise(self, n_channels: int, n_samples: int | None, outputs: Sequence[str]) -> bytes:
        """The model, whose input is (batch, channels, samples)."""
        shape: list[str | int] = ["batch", n_channels, n_samples or "samples"]
        graph = helper.make_graph(
            self._nodes,
            "radiocnn",
            [helper.make_tensor_value_info(INPUT, TensorProto.FLOAT, shape)],
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs],
            self._constants,
        )
        model = helper.make_model(
            graph, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=IR_VERSION
        )
        return model.SerializeToString()
