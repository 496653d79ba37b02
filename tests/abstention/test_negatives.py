import pytest
import torch

from spacy_xmrc.abstention.negatives import remove_answer
from spacy_xmrc.pipeline.api import get_answerer
from spacy_xmrc.reader.batching import collate_windows
from spacy_xmrc.reader.optimization.loss import collate_targets, compute_joint_loss
from spacy_xmrc.records import Answer, Item, Passage, Question

from ..tiny import load_tiny
from .conftest import generate_passages

CPU = torch.device("cpu")


def label_windows(accumulator, passages):
    return [window for _, windows in accumulator.label_passages(passages) for window in windows]


@pytest.fixture
def accumulator(abstaining_model):
    return get_answerer(load_tiny(abstaining_model, always_answer=None)).accumulator


def test_every_sentence_with_the_answer_is_removed():
    item = Item(Question("Who won?", "q1"), (Answer("Bo", 10, 12),))
    negative = remove_answer(Passage("It rains. Bo won. It is late. Hail to Bo!", (item,)))
    assert negative == Passage("It rains. It is late.", (Item(Question("Who won?"), ()),))
    assert remove_answer(Passage("It rains, Bo won.", (item,))) is None


@pytest.mark.parametrize(
    ("unanswerable_count", "generated_count", "weight"),
    [(0, 20, 1 / 3), (5, 10, 1 / 3), (30, 0, 1)],
)
def test_positives_are_weighted_to_balance_the_negatives(
    accumulator, unanswerable_count, generated_count, weight
):
    passages = generate_passages(60, 0) + generate_passages(unanswerable_count, 1, answerable=False)
    windows = label_windows(accumulator, passages)
    assert [w.null_weight for w in windows if w.targets] == pytest.approx([weight] * 60)
    negative_weights = [w.null_weight for w in windows if not w.targets]
    assert negative_weights == [1] * (unanswerable_count + generated_count)


def test_batches_of_one_question_are_balanced_together(accumulator):
    windows = [
        w for passage in generate_passages(600, 0) for w in label_windows(accumulator, [passage])
    ]
    negative_count = sum(not window.targets for window in windows)
    assert negative_count == pytest.approx(200, rel=0.25)
    total_weight = sum(window.null_weight for window in windows if window.targets)
    assert total_weight == pytest.approx(negative_count, rel=0.1)


def test_pseudo_labels_leave_the_null_logit_without_a_gradient(accumulator):
    pseudo_labelled = [
        passage._replace(items=(passage.items[0]._replace(answerability=0.9),))
        for passage in generate_passages(10, 0)
    ]
    windows = label_windows(accumulator, pseudo_labelled)
    batch = collate_windows(windows, accumulator.reader.tokenizer, CPU)
    logits = torch.randn(10, 4, batch.ids.shape[1], requires_grad=True)
    compute_joint_loss(logits, batch, collate_targets(windows, CPU)).backward()
    assert logits.grad[:, :, 0].abs().max() < 1e-6
    assert not logits.grad[:, 2:].any()
    assert logits.grad[:, :2].abs().max() > 0.1


def test_reader_that_never_abstains_trains_on_its_data_alone(trained_model):
    accumulator = get_answerer(load_tiny(trained_model, always_answer=None)).accumulator
    windows = label_windows(accumulator, generate_passages(30, 0))
    assert [window.null_weight for window in windows] == [1] * 30
