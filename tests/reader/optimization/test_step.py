import pytest
import torch
from transformers import AutoModelForQuestionAnswering

from spacy_xmrc import Answer, Question, ask
from spacy_xmrc.pipeline.api import get_answerer
from spacy_xmrc.reader.batching import collate_windows
from spacy_xmrc.reader.optimization.loss import collate_targets, compute_joint_loss
from spacy_xmrc.reader.optimization.step import StepSettings
from spacy_xmrc.records import Item, Passage

from ...tiny import FAMILIES, get_reader, load_tiny

STEP_SETTINGS = StepSettings(0.01, (0.9, 0.999), 1e-3, weight_decay=0.1, max_grad_norm=1.0)
BO_ANSWER = Item(Question("Who won?"), (Answer("Bo", 0, 2),))
PASSAGES = [Passage("Bo won. " + "It rains. " * n, (BO_ANSWER,)) for n in (0, 1, 2)]


def create_accumulator_and_windows(directory, passages=PASSAGES, **settings):
    nlp = load_tiny(directory, **settings)
    accumulator = get_answerer(nlp).accumulator
    return (
        nlp,
        accumulator,
        [window for _, ws in accumulator.label_passages(passages) for window in ws],
    )


def get_weights(nlp):
    return {
        name: value.detach().clone()
        for name, value in get_reader(nlp).encoder.network.named_parameters()
    }


def test_accumulated_step_equals_plain_torch_on_the_mean_loss(get_checkpoint):
    nlp, accumulator, windows = create_accumulator_and_windows(
        get_checkpoint(), answerability_head=False
    )
    reference = AutoModelForQuestionAnswering.from_pretrained(get_checkpoint())
    groups = [
        {"params": [p for p in reference.parameters() if p.ndim > 1], "weight_decay": 0.1},
        {"params": [p for p in reference.parameters() if p.ndim == 1], "weight_decay": 0.0},
    ]
    optimizer = torch.optim.AdamW(groups, lr=0.01, eps=1e-3)
    batch = collate_windows(windows, accumulator.reader.tokenizer, torch.device("cpu"))
    gold = torch.tensor([[window.offset] * 2 for window in windows])
    for max_norm in (1.0, 1000.0):
        logits = batch.mask_logits(accumulator.encoder.run_network(reference, batch))
        torch.nn.functional.cross_entropy(logits.transpose(1, 2), gold).backward()
        torch.nn.utils.clip_grad_norm_(reference.parameters(), max_norm)
        optimizer.step()
        optimizer.zero_grad()
        accumulator.accumulate(windows[:1], dropout=0.0)
        accumulator.accumulate(windows[1:], dropout=0.0)
        accumulator.step(STEP_SETTINGS._replace(max_grad_norm=max_norm))
    torch.testing.assert_close(get_weights(nlp), dict(reference.named_parameters()))


def test_any_gold_in_a_window_counts(get_checkpoint):
    both = BO_ANSWER._replace(answers=(Answer("Bo", 0, 2), Answer("won", 3, 6)))
    _, accumulator, windows = create_accumulator_and_windows(
        get_checkpoint(), [Passage("Bo won", (both, BO_ANSWER))]
    )
    batch = collate_windows(windows, accumulator.reader.tokenizer, torch.device("cpu"))
    loss = compute_joint_loss(
        torch.zeros(2, 2, batch.ids.shape[1]), batch, collate_targets(windows, torch.device("cpu"))
    )
    # Three choices for each end: two of the nine pairs are right, then one.
    assert loss == pytest.approx(-torch.tensor([2 / 9, 1 / 9]).log().sum() / 2)


def test_unlabelled_questions_and_abstentions_stay_out_of_the_loss(get_checkpoint):
    items = (Item(BO_ANSWER.question), Item(BO_ANSWER.question, (), answerability=0.1))
    assert create_accumulator_and_windows(get_checkpoint(), [Passage("Bo won", items)])[2] == []


@pytest.mark.parametrize(("unanswerable_count", "abstains"), [(0, False), (1, False), (20, True)])
def test_new_head_abstains_only_if_shown_unanswerable_questions(
    encoder_path, unanswerable_count, abstains
):
    items = (Item(BO_ANSWER.question, ()),) * unanswerable_count + (BO_ANSWER,) * 99
    nlp, _, _ = create_accumulator_and_windows(encoder_path, [Passage("Bo won", items)])
    assert get_reader(nlp).metadata.abstention.may_abstain is abstains


@pytest.mark.parametrize("freeze", [True, False])
def test_word_embeddings_can_be_frozen(get_checkpoint, freeze):
    nlp, accumulator, windows = create_accumulator_and_windows(
        get_checkpoint(), freeze_embeddings=freeze
    )
    before = get_weights(nlp)
    accumulator.accumulate(windows, dropout=0.1)
    accumulator.step(STEP_SETTINGS)
    same = {name for name, value in get_weights(nlp).items() if value.equal(before[name])}
    assert ("bert.embeddings.word_embeddings.weight" in same) is freeze
    assert "bert.encoder.layer.0.output.dense.weight" not in same


@pytest.mark.parametrize("family", FAMILIES)
def test_lora_trains_only_adapter_and_head_and_saves_merged(get_checkpoint, family, tmp_path):
    nlp, accumulator, windows = create_accumulator_and_windows(
        get_checkpoint(family), lora_rank=2, answerability_head=True
    )
    before = get_weights(nlp)
    for _ in range(3):
        accumulator.accumulate(windows, dropout=0.1)
        accumulator.step(STEP_SETTINGS)
        nlp.to_disk(tmp_path)
    changed = {name for name, value in get_weights(nlp).items() if not value.equal(before[name])}
    assert {"lora_" in name or name.split(".")[0] for name in changed} == {
        True,
        "qa_outputs",
        "answerability",
    }
    saved = load_tiny(tmp_path)
    assert not any("lora_" in name for name in get_weights(saved))
    batch = collate_windows(windows, accumulator.reader.tokenizer, torch.device("cpu"))
    unmerged, merged = (
        e.run_network(e.network.eval(), batch)
        for e in (accumulator.encoder, get_reader(saved).encoder)
    )
    torch.testing.assert_close(unmerged[:, :, :5], merged[:, :, :5])


@pytest.mark.parametrize("precision", ["fp32", "bf16"])
@pytest.mark.parametrize("family", FAMILIES)
def test_answers_follow_the_updates_and_get_no_dropout(get_checkpoint, family, precision):
    nlp, accumulator, windows = create_accumulator_and_windows(
        get_checkpoint(family), precision=precision
    )
    text = PASSAGES[1].text
    assert ask(nlp, "Who won?", text)[0].score < 0.5
    for _ in range(20):
        accumulator.accumulate(windows, dropout=0.1)
        accumulator.step(STEP_SETTINGS)
    first, second = ask(nlp, "Who won?", text), ask(nlp, "Who won?", text)
    assert first == second
    assert (first[0].text, first[0].score > 0.5) == ("Bo", True)


def test_blank_questions_do_not_teach_abstention(encoder_path):
    nlp, _, _ = create_accumulator_and_windows(
        encoder_path, [Passage("Bo won", (Item(Question(" "), ()), BO_ANSWER))]
    )
    assert not get_reader(nlp).metadata.abstention.may_abstain
