import pytest
import torch
import transformers

from spacy_xmrc import Question
from spacy_xmrc.reader.batching import collate_windows
from spacy_xmrc.reader.network import PACKABLE_MODEL_TYPES
from spacy_xmrc.reader.optimization.dropout import apply_dropout
from spacy_xmrc.reader.runtimes import packed_attention
from spacy_xmrc.records import Item, Passage

from ...tiny import get_reader, load_tiny

CPU = torch.device("cpu")
TEXTS = ["Bo.", "Bo won in Oslo. It rains. <pad> [PAD]", "It is calm. " * 40, "她住在北京。"]


def create_batch_and_reader(directory, **options):
    reader = get_reader(load_tiny(directory))
    passages = [Passage(text, (Item(Question("Who won?")),)) for text in TEXTS]
    windows = [window for windows in reader.build_windows(passages) for window in windows]
    return collate_windows(windows, reader.tokenizer, CPU, **options), reader


@pytest.mark.parametrize("round_shapes", [False, True])
@pytest.mark.parametrize("family", PACKABLE_MODEL_TYPES)
def test_packed_logits_and_gradients_equal_padded_ones(get_checkpoint, family, round_shapes):
    batch, reader = create_batch_and_reader(get_checkpoint(family), round_shapes=round_shapes)
    padded_batch, _ = create_batch_and_reader(get_checkpoint(family))
    padded = transformers.AutoModelForQuestionAnswering.from_pretrained(get_checkpoint(family))
    packed = reader.encoder.network.eval()
    assert packed.config._attn_implementation == packed_attention.PACKED_ATTENTION
    results = []
    for network, inputs in ((packed, batch), (padded, padded_batch)):
        logits = reader.encoder.run_network(network, inputs).transpose(1, 2)[inputs.attention_mask]
        gradients = torch.autograd.grad(logits.square().mean(), list(network.parameters()))
        results.append((logits, gradients))
    torch.testing.assert_close(*results)
    answering = reader.encoder.compute_logits(batch).transpose(1, 2)[batch.attention_mask]
    torch.testing.assert_close(answering, results[1][0])


def test_an_untested_architecture_is_padded(get_checkpoint):
    assert not get_reader(load_tiny(get_checkpoint("deberta-v2"))).encoder.uses_packing


def test_saved_checkpoint_does_not_name_our_attention(get_checkpoint, tmp_path):
    get_reader(load_tiny(get_checkpoint())).save(tmp_path)
    assert packed_attention.PACKED_ATTENTION not in (tmp_path / "config.json").read_text()


def test_rounded_batch_has_round_shapes_and_a_filler_that_fits(get_checkpoint):
    batch, _ = create_batch_and_reader(get_checkpoint(), round_shapes=True)
    lengths = batch.packed_offsets.diff()
    assert (batch.ids.shape[1] % 256, len(batch.packed_indices) % 256) == (0, 0)
    assert (len(lengths), lengths.sum()) == (len(batch.ids) + 1, len(batch.packed_indices))
    assert 0 < lengths.min() <= lengths.max() <= batch.ids.shape[1]


def test_gpu_kernel_is_called_with_shapes_that_it_accepts():
    # A meta tensor takes the GPU's branch, and torch then checks the call without running it.
    query = torch.empty(1, 40, 2, 16, device="meta", dtype=torch.bfloat16).transpose(1, 2)
    inputs = [query.clone().requires_grad_() for _ in range(3)]
    bounds = torch.tensor([0, 10, 40], dtype=torch.int32, device="meta")
    options = {"scaling": 0.25, "dropout": 0.1, "cu_seq_lens_q": bounds, "max_length_q": 30}
    output, _ = packed_attention.compute_packed_attention(None, *inputs, None, **options)
    output.sum().backward()
    assert output.shape == (1, 40, 2, 16)
    assert [part.grad.shape for part in inputs] == [query.shape] * 3


def test_attention_with_dropout_averages_to_attention_without():
    torch.manual_seed(0)
    inputs = torch.randn(3, 1, 2, 9, 4)
    options = {"scaling": 0.5, "cu_seq_lens_q": torch.tensor([0, 4, 9]), "max_length_q": 5}
    runs = [
        packed_attention.compute_packed_attention(None, *inputs, None, dropout=0.1, **options)[0]
        for _ in range(500)
    ]
    plain, _ = packed_attention.compute_packed_attention(
        None, *inputs, None, dropout=0.0, **options
    )
    assert not runs[0].allclose(plain, atol=0.1)
    torch.testing.assert_close(torch.stack(runs).mean(0), plain, atol=0.1, rtol=0)


def test_dropout_has_its_rate_keeps_the_mean_and_follows_torchs_seed():
    def draw(seed):
        torch.manual_seed(seed)
        return apply_dropout(torch.ones(333, 301), 0.1), apply_dropout(torch.ones(333, 301), 0.1)

    first, second = draw(0)
    assert float((first == 0).float().mean()) == pytest.approx(0.1, abs=0.005)
    assert float(first.mean()) == pytest.approx(1, abs=0.005)
    assert (first.equal(draw(0)[0]), first.equal(second), first.equal(draw(1)[0])) == (
        True,
        False,
        False,
    )
