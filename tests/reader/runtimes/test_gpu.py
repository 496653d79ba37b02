"""These need a GPU with bf16. Each checks that a fast path runs, and matches the plain one."""

import pytest
import torch

import spacy_xmrc
from spacy_xmrc.pipeline.api import get_answerer
from spacy_xmrc.reader.batching import collate_windows
from spacy_xmrc.reader.network import PACKABLE_MODEL_TYPES

from ...tiny import get_reader, load_tiny
from ..optimization.test_recovery import PASSAGES
from ..optimization.test_step import STEP_SETTINGS

pytestmark = pytest.mark.skipif(
    not torch.cuda.is_available() or torch.cuda.get_device_capability()[0] < 8,
    reason="needs a GPU with bf16",
)


def record_input_shapes(encoder):
    """The shape of the token ids in each pass that Python runs. A graph's replay adds none."""
    shapes = []
    embeddings = encoder.network.get_input_embeddings()
    embeddings.register_forward_pre_hook(lambda _, inputs: shapes.append(tuple(inputs[0].shape)))
    encoder.invalidate_frozen_copy()  # so that the next copy has the hook
    return shapes


@pytest.mark.parametrize("round_shapes", [False, True])
@pytest.mark.parametrize("family", PACKABLE_MODEL_TYPES)
def test_packed_logits_equal_padded_ones(get_checkpoint, family, round_shapes):
    reader = get_reader(spacy_xmrc.load(get_checkpoint(family), gpu_id=0))
    encoder = reader.encoder
    shapes = record_input_shapes(encoder)
    windows = [window for windows in reader.build_windows(PASSAGES) for window in windows]
    batch = collate_windows(windows, reader.tokenizer, encoder.device, round_shapes=round_shapes)
    padded_batch = collate_windows(windows, reader.tokenizer, encoder.device)
    with torch.no_grad():
        packed = encoder.compute_logits(batch).transpose(1, 2)[batch.attention_mask]
        padded = encoder.run_network(encoder.get_merged_network(), padded_batch).transpose(1, 2)
    assert shapes == [(1, len(batch.packed_indices)), tuple(padded_batch.ids.shape)]
    torch.testing.assert_close(packed, padded[padded_batch.attention_mask], atol=0.05, rtol=0)


def test_answers_are_those_of_a_cpu(trained_model):
    readers = (
        get_reader(spacy_xmrc.load(trained_model, gpu_id=0)),
        get_reader(load_tiny(trained_model)),
    )
    assert [reader.encoder.network.device.type for reader in readers] == ["cuda", "cpu"]
    gpu, cpu = ([r.answers[0][:3] for r in reader.read(PASSAGES[:3] * 300)] for reader in readers)
    assert gpu == cpu


@pytest.mark.filterwarnings("error:Continuing without acceleration")
@pytest.mark.parametrize("compiled", [False, True])
def test_graphs_are_replayed_without_synchronizing_and_give_the_same_losses(
    get_checkpoint, compiled, monkeypatch
):
    replays, replay = [], torch.cuda.CUDAGraph.replay

    def record_replay(graph):
        replays.append(graph)
        replay(graph)

    monkeypatch.setattr(torch.cuda.CUDAGraph, "replay", record_replay)

    def train(accelerated):
        """The losses, and the counts of Python passes and of replays in the last 6 steps."""
        accumulator = get_answerer(spacy_xmrc.load(get_checkpoint(), gpu_id=0)).accumulator
        windows = [
            window for _, labelled in accumulator.label_passages(PASSAGES) for window in labelled
        ]
        shapes = record_input_shapes(accumulator.encoder)
        if accelerated:
            accumulator.accelerate(compiled=compiled)
        losses = []
        try:
            for step in range(24):
                if step == 18:  # every shape has been captured
                    shapes.clear()
                    replays.clear()
                    torch.cuda.set_sync_debug_mode("error")
                losses.append(accumulator.accumulate(windows[step % 3 :: 3], dropout=0.0))
                accumulator.step(STEP_SETTINGS._replace(learn_rate=0.001))
        finally:
            torch.cuda.set_sync_debug_mode("default")
        return torch.stack(losses), (len(shapes), len(replays))

    actual_losses, accelerated_counts = train(accelerated=True)
    expected_losses, plain_counts = train(accelerated=False)
    assert (accelerated_counts, plain_counts) == ((0, 6), (6, 0))
    torch.testing.assert_close(actual_losses, expected_losses, atol=0.1, rtol=0.05)
