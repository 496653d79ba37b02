"""Compiled layers and CUDA graphs, which reduce Python and kernel launch overhead."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from ..network import get_layers

# Earlier calls with a shape compile and allocate, which a capture must not see. They also show
# that the shape is common enough to be worth a graph.
_CALLS_BEFORE_CAPTURE = 2
_MAX_GRAPHS = 64


def compile_layers(network: nn.Module) -> None:
    """The layers share their code, so this compiles one of them, not twelve."""
    for layer in get_layers(network):
        layer.compile(dynamic=True)


def uncompile_layers(network: nn.Module) -> None:
    for layer in get_layers(network):
        layer._compiled_call_impl = None


class _Graph(NamedTuple):
    replay: Callable[[], None]
    inputs: list[Tensor]
    output: Tensor


class CudaGraphCache:
    """Runs a function as one CUDA graph for each shape of its inputs.

    Any other tensor that the function reads or writes must keep its address.
    """

    def __init__(self, device: torch.device) -> None:
        self._device = device
        self._stream: Any = None
        self._call_counts: Counter[Hashable] = Counter()
        self._graphs: dict[Hashable, _Graph] = {}
        self._pool: Any = None

    def __call__(
        self, function: Callable[..., Tensor], inputs: Sequence[Tensor], *, settings: Hashable
    ) -> Tensor:
        """settings: every plain value that the function depends on, since a graph fixes them."""
        key = (settings, *(tensor.shape for tensor in inputs))
        if key not in self._graphs:
            self._call_counts[key] += 1
            if self._call_counts[key] <= _CALLS_BEFORE_CAPTURE or len(self._graphs) >= _MAX_GRAPHS:
                return function(*inputs)
            self._graphs[key] = self._capture(function, [tensor.clone() for tensor in inputs])
        graph = self._graphs[key]
        for static_input, tensor in zip(graph.inputs, inputs, strict=True):
            static_input.copy_(tensor)
        graph.replay()
        return graph.output.clone()  # graphs share their memory, so the next may overwrite it

    def _capture(self, function: Callable[..., Tensor], inputs: list[Tensor]) -> _Graph:
        """Records the work without doing it."""
        graph = torch.cuda.CUDAGraph()
        self._stream = self._stream or torch.cuda.Stream(self._device)
        with (
            torch.cuda.device(self._device),
            # A failed capture would leave its own stream as the current one.
            torch.cuda.stream(torch.cuda.current_stream(self._device)),
            # In the default mode, a call from NCCL's own thread would invalidate the capture.
            torch.cuda.graph(graph, self._pool, self._stream, "thread_local"),
        ):
            output = function(*inputs)
        self._pool = graph.pool()
        return _Graph(graph.replay, inputs, output)
