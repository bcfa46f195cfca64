"""Run a LiteRT model, or a slice of one, as a function of arrays."""

import copy
from collections.abc import Sequence
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert.interpreter import Interpreter


class Network:
    """One interpreter on one core. Not thread-safe: each thread makes its own."""

    def __init__(self, model: bytes) -> None:
        self._interpreter = Interpreter(model_content=model, num_threads=1)
        self._interpreter.allocate_tensors()
        self._inputs = [tensor["index"] for tensor in self._interpreter.get_input_details()]
        self._outputs = [tensor["index"] for tensor in self._interpreter.get_output_details()]

    def __call__(self, *inputs: np.ndarray) -> list[np.ndarray]:
        """Run one example. Neither inputs nor outputs have a batch axis."""
        for index, value in zip(self._inputs, inputs, strict=True):
            self._interpreter.set_tensor(index, value[np.newaxis])
        self._interpreter.invoke()
        outputs = map(self._interpreter.get_tensor, self._outputs)
        return [output[0] if len(output) == 1 else output for output in outputs]


def slice_model(model: Any, inputs: Sequence[int], outputs: Sequence[int]) -> bytes:
    """The part of an unpacked flatbuffer that computes the tensors ``outputs`` from ``inputs``."""
    graph = copy.copy(model.subgraphs[0])
    needed, operators = set(outputs), []
    for operator in reversed(graph.operators):
        if needed.intersection(operator.outputs).difference(inputs):
            operators.append(operator)
            needed.update(operator.inputs)
    graph.operators, graph.inputs, graph.outputs = operators[::-1], list(inputs), list(outputs)
    part = copy.copy(model)
    part.subgraphs = [graph]
    builder = flatbuffers.Builder()
    builder.Finish(part.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())
