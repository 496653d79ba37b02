import pytest
import torch

from spacy_xmrc.pipeline.api import get_answerer
from spacy_xmrc.records import Answer, Item, Passage, Question
from spacy_xmrc.translation.bilingual_decoder import BilingualDecoder, compute_span_similarity

from ..tiny import get_reader, load_tiny
from . import toy

WIDTH, HEADS = 12, 3


def compute_reference_logits(decoder, target, source):
    """The paper's equations, for one unpadded pair."""
    heads = []
    projected = decoder.query(target), decoder.key(source), decoder.value(source)
    for q, k, v in zip(*(part.chunk(HEADS, dim=1) for part in projected), strict=True):
        attention = q @ k.T
        if decoder.self_adaptive:
            attention = (q @ q.T).softmax(-1) @ attention @ (k @ k.T).softmax(-1).T
        heads.append((attention / q.shape[1] ** 0.5).softmax(-1) @ v)
    residual = decoder.output(torch.cat(heads, dim=1))
    return decoder.spans(torch.cat([target, decoder.norm(target + residual)], dim=1)).T


@pytest.mark.parametrize("self_adaptive", [True, False])
def test_decoder_follows_the_equations_whatever_the_padding_holds(self_adaptive):
    torch.manual_seed(0)
    head = torch.nn.Linear(WIDTH, 2)
    decoder = BilingualDecoder(head, head_count=HEADS, self_adaptive=self_adaptive).eval()
    decoder.spans.reset_parameters()
    target, source = torch.randn(3, 9, WIDTH), torch.randn(3, 7, WIDTH)
    sizes = torch.tensor([[9, 2], [4, 7], [6, 5]])
    logits = decoder(target, source, torch.arange(9) < sizes[:, :1], torch.arange(7) < sizes[:, 1:])
    for row, (target_length, other) in enumerate(sizes.tolist()):
        expected = compute_reference_logits(
            decoder, target[row, :target_length], source[row, :other]
        )
        torch.testing.assert_close(logits[row, :, :target_length], expected)


def test_lambda_is_the_detached_cosine_of_the_two_spans_and_never_negative():
    def pool_span(encoding, first, last):
        rows = encoding[first : last + 1]
        return torch.cat([rows[0], rows[-1], (rows @ rows.T).mean(0).softmax(0) @ rows])

    torch.manual_seed(0)
    target, source = torch.randn(2, 8, 6, WIDTH, requires_grad=True)
    spans, source_spans = torch.randint(6, (2, 8, 2)).sort().values
    actual = compute_span_similarity(target, spans, source, source_spans)
    rows = zip(target, spans, source, source_spans, strict=True)
    cosines = torch.stack(
        [torch.cosine_similarity(pool_span(t, *a), pool_span(s, *b), dim=0) for t, a, s, b in rows]
    )
    assert cosines.min() < 0 < cosines.max()
    torch.testing.assert_close(actual, cosines.clamp(min=0))
    assert not actual.requires_grad


def load_dual_pipeline(model, **settings):
    translation = {"translator": toy.TOY_TRANSLATOR, "lang": "de", "method": "dual", **settings}
    return load_tiny(model, translation=translation)


def create_example(text, answer):
    start = text.index(answer)
    item = Item(Question("Wer gewann?"), (Answer(answer, start, start + len(answer)),))
    return Passage(text, (item,))


EXAMPLES = [
    create_example("Boli gewann.", "Boli"),
    create_example("Es ist calm. " * 3 + "Kimli gewann.", "Kimli"),
]


def compute_loss(nlp, passages):
    accumulator = get_answerer(nlp).accumulator
    windows = [
        window
        for _, target_length in accumulator.label_passages(passages)
        for window in target_length
    ]
    return float(accumulator.accumulate(windows, dropout=0.0))


@pytest.mark.parametrize("family", ["bert", "xlm-roberta", "deberta-v2"])
def test_loss_and_scores_are_independent_of_the_batch(get_checkpoint, family):
    nlp = load_dual_pipeline(get_checkpoint(family))
    reader = get_reader(nlp)
    reader.encoder.network.bilingual.spans.reset_parameters()
    reader.encoder.batch_limits = reader.encoder.training_limits = (
        reader.encoder.batch_limits._replace(max_padding=None)
    )
    alone = [next(reader.read([passage])).answers[0].score for passage in EXAMPLES]
    assert [actual.answers[0].score for actual in reader.read(EXAMPLES)] == pytest.approx(
        alone, 1e-4
    )
    separate_loss = sum(compute_loss(nlp, [passage]) for passage in EXAMPLES)
    assert compute_loss(nlp, EXAMPLES) == pytest.approx(separate_loss, 1e-4)


def test_untrained_decoder_answers_as_the_reader_it_starts_from(trained_model):
    plain, built = (
        list(get_reader(nlp).read(EXAMPLES))
        for nlp in (load_tiny(trained_model), load_dual_pipeline(trained_model))
    )
    for one, other in zip(plain, built, strict=True):
        assert other.answers[0][1:] == pytest.approx(one.answers[0][1:], 1e-4)


def test_auxiliary_loss_is_that_of_the_translation_times_its_weight(get_checkpoint):
    model = get_checkpoint("bert")
    none, half, whole, dynamic = (
        compute_loss(load_dual_pipeline(model, aux_weight=weight), EXAMPLES[:1])
        for weight in (0, 0.5, 1, "dynamic")
    )
    english = Passage("Bo won.", (Item(Question("Who won?"), (Answer("Bo", 0, 2),)),))
    aux = compute_loss(load_tiny(model, answerability_head=False), [english])
    assert (half, whole) == pytest.approx((none + aux / 2, none + aux), 1e-4)
    assert none < dynamic < whole


def test_no_auxiliary_loss_without_a_span_in_the_translation(get_checkpoint):
    unanswerable = [Passage("Es ist calm.", (Item(Question("Wer gewann?"), ()),))]
    losses = [
        compute_loss(load_dual_pipeline(get_checkpoint("bert"), aux_weight=w), unanswerable)
        for w in (0, 1)
    ]
    assert losses[0] == pytest.approx(losses[1])
