"""A lack of memory, and acceleration that works or fails, all leave the result unchanged."""

import pytest
import torch

from spacy_xmrc.reader.optimization import cuda_graphs
from spacy_xmrc.records import Passage

from ...tiny import get_reader, load_tiny
from .test_step import BO_ANSWER, STEP_SETTINGS, create_accumulator_and_windows, get_weights

PASSAGES = [Passage("Bo won. " + "It rains. " * n, (BO_ANSWER,)) for n in range(12)]


def run_training_steps(directory, prepare=lambda accumulator: None):
    torch.manual_seed(0)  # for the new answerability head
    nlp, accumulator, windows = create_accumulator_and_windows(directory, PASSAGES)
    prepare(accumulator)
    losses = []
    for _ in range(5):
        losses += [
            float(accumulator.accumulate(part, dropout=0.0)) for part in (windows[:2], windows[2:])
        ]
        accumulator.step(STEP_SETTINGS)
    return losses, get_weights(nlp)


def limit_memory(encoder, token_count):
    """Fail in the middle of the backward pass, when the head already has its gradient."""

    def check(module, inputs, output):
        def fail(*args):
            raise torch.OutOfMemoryError

        if output.shape[1] > token_count:
            output.register_hook(fail) if output.requires_grad else fail()

    encoder.network.base_model.embeddings.register_forward_hook(check)


def test_training_out_of_memory_takes_smaller_passes_to_the_same_weights(get_checkpoint):
    with pytest.warns(UserWarning, match="Out of memory"):
        limited = run_training_steps(
            get_checkpoint(), lambda accumulator: limit_memory(accumulator.encoder, 70)
        )
    torch.testing.assert_close(limited, run_training_steps(get_checkpoint()), atol=1e-4, rtol=1e-4)


def test_answering_out_of_memory_takes_smaller_passes(get_checkpoint):
    unlimited, limited = (get_reader(load_tiny(get_checkpoint())) for _ in range(2))
    limit_memory(limited.encoder, 70)
    spans = [[r.answers[0][:3] for r in reader.read(PASSAGES)] for reader in (unlimited, limited)]
    assert spans[0] == spans[1]
    assert limited.encoder.batch_limits.max_tokens < unlimited.encoder.batch_limits.max_tokens


def test_no_memory_for_one_window_raises_memory_error(get_checkpoint):
    reader = get_reader(load_tiny(get_checkpoint()))
    limit_memory(reader.encoder, 0)
    with pytest.raises(MemoryError, match="even one window"):
        list(reader.read(PASSAGES))


def compile_with(monkeypatch, backend):
    compile = torch.compile
    torch.compiler.reset()
    monkeypatch.setattr(
        torch, "compile", lambda f, **arguments: compile(f, backend=backend, **arguments)
    )


def test_compiled_layers_train_to_the_same_weights(get_checkpoint, monkeypatch, recwarn):
    traced = []
    compile_with(monkeypatch, lambda graph, inputs: traced.append(graph) or graph)
    compiled = run_training_steps(
        get_checkpoint(), lambda accumulator: accumulator.accelerate(compiled=True)
    )
    torch.testing.assert_close(compiled, run_training_steps(get_checkpoint()))
    assert traced
    assert not [w for w in recwarn if "without acceleration" in str(w.message)]


def test_training_continues_if_it_cannot_compile(get_checkpoint, monkeypatch):
    def raise_compiler_error(graph, inputs):
        raise RuntimeError("Failed to find C compiler")

    compile_with(monkeypatch, raise_compiler_error)
    with pytest.warns(UserWarning, match="without acceleration"):
        actual = run_training_steps(
            get_checkpoint(), lambda accumulator: accumulator.accelerate(compiled=True)
        )
    torch.testing.assert_close(actual, run_training_steps(get_checkpoint()))


def test_replayed_passes_see_each_batch_once(get_checkpoint, monkeypatch):
    """A graph's contract without a GPU: it does nothing when captured, and has fixed tensors."""
    replays = []

    def capture(self, function, inputs):
        output = torch.zeros(())
        return cuda_graphs._Graph(
            lambda: replays.append(output.copy_(function(*inputs))), inputs, output
        )

    def replay(accumulator):
        accumulator._graph_cache = cuda_graphs.CudaGraphCache(accumulator.encoder.device)

    monkeypatch.setattr(cuda_graphs.CudaGraphCache, "_capture", capture)
    torch.testing.assert_close(
        run_training_steps(get_checkpoint(), replay),
        run_training_steps(get_checkpoint()),
        atol=1e-4,
        rtol=1e-4,
    )
    assert len(replays) == 6
