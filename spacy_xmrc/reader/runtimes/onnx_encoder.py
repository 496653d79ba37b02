"""The encoder under ONNX Runtime, on the CPU."""

import os
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from types import ModuleType
from typing import Any, NamedTuple

import numpy
import torch
from torch import Tensor

from ...errors import InputError
from ..batching import Batch, BatchLimits
from .hardware import describe_device

INPUT_NAMES = ["input_ids", "token_type_ids"]


class OnnxGraph(NamedTuple):
    """A model that reads one window with no padding, and gives its `compute_token_logits`."""

    content: bytes
    weights: str
    max_window: int


def import_extra(name: str) -> ModuleType:
    # ONNX Runtime's official builds report to Microsoft, unless this is set before they load.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    try:
        return import_module(name)
    except ImportError as error:
        raise InputError(
            f"ONNX needs the package {name}. Install spacy-xmrc with its onnx extra, which "
            "requires Python 3.14, or run: pip install onnxruntime onnxscript"
        ) from error


class OnnxEncoder:
    """Runs each window alone, because int8 scales would otherwise depend on the batch."""

    device = torch.device("cpu")

    def __init__(self, graph: OnnxGraph) -> None:
        self.graph = graph
        self.max_window = graph.max_window
        self.number_format = graph.weights
        self.batch_limits = BatchLimits(65536)
        self._runtime = import_extra("onnxruntime")
        self._lock = threading.Lock()
        self._sessions: dict[int, Any] = {}

    def move_to(self, device: torch.device) -> None:
        """An exported reader stays on the CPU."""

    def describe_runtime(self) -> str:
        return f"{describe_device(self.device)}, ONNX Runtime, {self.number_format}"

    def compute_logits(self, batch: Batch) -> Tensor:
        window_count, width = batch.ids.shape
        # A window to each core is a quarter faster than all cores on each window in turn.
        thread_count = torch.get_num_threads()
        worker_count = thread_count if window_count >= thread_count else 1
        session = self._get_session(thread_count // worker_count)
        arrays = dict(zip(INPUT_NAMES, (batch.ids.numpy(), batch.token_types.numpy()), strict=True))
        names = [graph_input.name for graph_input in session.get_inputs()]
        lengths = batch.packed_offsets.diff().tolist()
        row_count = session.get_outputs()[0].shape[0]
        logits = numpy.zeros((window_count, row_count, width), dtype=numpy.float32)

        def run_window(row: int) -> None:
            inputs = {name: arrays[name][None, row, : lengths[row]] for name in names}
            (logits[row, :, : lengths[row]],) = session.run(None, inputs)

        with ThreadPoolExecutor(worker_count) as workers:
            list((workers.map if worker_count > 1 else map)(run_window, range(window_count)))
        return torch.from_numpy(logits)

    def _get_session(self, thread_count: int) -> Any:
        with self._lock:
            if thread_count not in self._sessions:
                options = self._runtime.SessionOptions()
                options.intra_op_num_threads = thread_count
                options.add_session_config_entry("session.force_spinning_stop", "1")
                try:
                    self._sessions[thread_count] = self._runtime.InferenceSession(
                        self.graph.content,
                        options,
                        providers=["CPUExecutionProvider"],
                        # The fused kernel takes three times as long as the two that it replaces.
                        disabled_optimizers=["SkipLayerNormFusion"],
                    )
                except Exception as error:  # ONNX Runtime's errors share no base class
                    raise InputError(f"ONNX Runtime can't load this reader: {error}") from error
            return self._sessions[thread_count]

    def iter_weight_bytes(self, *, with_head: bool) -> Iterator[memoryview]:
        yield memoryview(self.graph.content)
