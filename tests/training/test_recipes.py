"""The parts that a recipe is made of."""

import json
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spacy_xmrc.augmentation.crops import create_cropper
from spacy_xmrc.data.dataset import read_dataset
from spacy_xmrc.evaluation.question_types import QuestionTypeClassifier
from spacy_xmrc.reader.decoding import RawPrediction
from spacy_xmrc.reader.optimization.step import GradientAccumulator
from spacy_xmrc.records import Answer, Item, Passage, Question, iter_items
from spacy_xmrc.selftraining.combination import (
    create_consensus_combiner,
    create_max_confidence_combiner,
)
from spacy_xmrc.training.label_rules import TeacherPredictions

from ..conftest import run_xmrc
from ..tiny import read_weights


def create_teacher_predictions(text, *teachers, lang="en"):
    """Each teacher is a dict of its guesses' scores."""
    raw_predictions = [
        RawPrediction(
            tuple(
                Answer(t, text.index(t), text.index(t) + len(t), s) for t, s in candidates.items()
            ),
            answerability=1 / (2 + number),
        )
        for number, candidates in enumerate(teachers)
    ]
    return TeacherPredictions(text, "Who?", lang, raw_predictions)


def test_most_confident_takes_the_answer_of_either_and_the_answerability_of_the_reader():
    found = create_max_confidence_combiner()(
        create_teacher_predictions("Bo and Kim", {"Bo": 0.5}, {"Kim": 0.8})
    )
    assert (found.answers[0].text, found.answerability) == ("Kim", 0.5)


def test_consensus_prefers_the_candidate_of_both_teachers():
    found = create_consensus_combiner()(
        create_teacher_predictions(
            "Bo, Kim, Lan", {"Bo": 0.6, "Kim": 0.4}, {"Lan": 0.06, "Kim": 0.04}
        )
    )
    assert (found.answers[0].text, found.start_prob) == ("Kim", pytest.approx(0.4))


@pytest.mark.parametrize(
    ("lang", "loose", "tidy"),
    [
        ("ko", "서울에서", "서울"),
        ("zh", "在北京", "北京"),
        ("ja", "東京で", "東京"),
        ("en", "Oslo (N", "Oslo"),
    ],
)
def test_consensus_trims_bounds_only_to_a_teachers_candidate(lang, loose, tidy):
    for candidates, expected in (({loose: 0.7, tidy: 0.3}, tidy), ({loose: 1.0}, loose)):
        assert (
            create_consensus_combiner()(create_teacher_predictions(loose, candidates, lang=lang))
            .answers[0]
            .text
            == expected
        )


def test_teacher_that_is_lost_has_little_say():
    found = create_consensus_combiner()(
        create_teacher_predictions("Bo, Kim", {"Bo": 0.001}, {"Kim": 0.9, "Bo": 0.1})
    )
    assert (found.answers[0].text, found.start_prob) == ("Kim", pytest.approx(0.45))


@pytest.mark.parametrize("combine", [create_max_confidence_combiner(), create_consensus_combiner()])
def test_blank_question_has_no_answer(combine):
    assert combine(create_teacher_predictions("", {}, {})).answers == ()


@pytest.mark.parametrize(
    ("lang", "question", "expected"),
    [
        ("en", "Somewhere, who knew what?", "Who"),
        ("fr", "Qu’a-t-il vu ?", "What-que"),
        ("zh", "他為什麼走？", "Why"),
        ("zh", "首都為何？", "What"),
        ("ko", "그가 태어난 곳은?", "Where"),
        ("ja", "何年に建てられた？", "When"),
        ("vi", "Anh ấy đến khi nào?", "When"),
        ("es", "¿Por qué vino?", "Why"),
        ("de", "Woher kam sie?", "Where"),
        ("th", "ใคร", "Other"),
    ],
)
def test_question_types(lang, question, expected):
    assert QuestionTypeClassifier()(question, lang) == expected


@given(st.text("ab .。\nC!", min_size=1, max_size=40), st.booleans(), st.data())
def test_cropping_keeps_the_answer_a_slice(text, shuffle, data):
    start = data.draw(st.integers(0, len(text) - 1))
    end = data.draw(st.integers(start + 1, len(text)))
    item = Item(Question("ab?"), (Answer(text[start:end], start, end),))
    if text[start:end] == text[start:end].strip():
        shown = create_cropper(0.3, shuffle)(Passage(text, (item,)), item, random.Random(0))
        (answer,) = shown.items[0].answers
        assert shown.text[answer.start_char : answer.end_char] == answer.text


def test_cropping_keeps_the_sentence_that_looks_like_the_answer():
    item = Item(Question("Who lost the game?"), (Answer("Kim", 24, 27),))
    passage = Passage("Bo won the game. It is. Kim did. It is late.", (item,))
    assert create_cropper(0)(passage, item, random.Random(0)).text == "Bo won the game. Kim did."


def test_partner_teaches_a_reader_what_it_could_not_teach_itself(
    run_selftrain, get_checkpoint, trained_model, data_files, tmp_path
):
    options = [
        "--dev",
        data_files["dev"],
        "--rounds",
        2,
        "--training.max_epochs",
        12,
        "--training.dropout",
        0,
    ]
    options += ["--training.optimizer.learn_rate", 0.003, "--selftrain.twins", 0]
    options += ["--selftrain.least_steps", 1, "--selftrain.pace", 1]
    options += ["--components.xmrc_qa.always_answer", "true", "--selftrain.select.threshold", 0.4]
    output = run_selftrain(
        *options,
        "--selftrain.partners",
        json.dumps([str(trained_model)]),
        model=get_checkpoint(),
        target=data_files["train"],
    )
    first, second, _ = json.loads((tmp_path / "run/rounds.json").read_bytes())["rounds"]
    assert second["f1"] > first["f1"] + 25
    assert output.count("Training the partner") == 1  # not after the last round
    assert not list(tmp_path.glob("run/*/partner-*"))


def test_pseudo_label_gives_round_ones_labels_with_a_partner_too(
    run_selftrain, get_checkpoint, trained_model, data_files, tmp_path
):
    options = ["--selftrain.partners", json.dumps([get_checkpoint("roberta")])]
    options += ["--selftrain.soft_labels", "true", "--selftrain.guesses", 3]
    options += ["--selftrain.select.threshold", 0.4]
    run_selftrain("--rounds", 1, *options)
    run_xmrc("pseudo-label", trained_model, data_files["pool"], tmp_path / "labels.spacy", *options)
    assert (tmp_path / "labels.spacy").read_bytes() == (
        tmp_path / "run/round-1/labels.spacy"
    ).read_bytes()
    items = iter_items(read_dataset(tmp_path / "labels.spacy").passages)
    assert min(len(item.answers) for item in items if item.answers) >= 3


def test_cropping_keeps_the_sentence_of_a_variants_original():
    original = Item(Question("谁赢了?", "q"), (Answer("小明", 5, 7),))
    variant = Item(Question("今天下雨?"), (), twin_of="q")
    passage = Passage("今天下雨。小明赢了。天很冷。", (original, variant))
    assert create_cropper(0)(passage, variant, random.Random(0)).text == "今天下雨。小明赢了。"


def test_shuffled_sentences_stay_apart_in_any_spaced_script():
    item = Item(Question("Кто?"), (Answer("Иван", 0, 4),))
    passage = Passage("Иван жил. Москва большая", (item,))
    texts = {
        create_cropper(1, shuffle=True)(passage, item, random.Random(seed)).text
        for seed in range(9)
    }
    assert texts == {passage.text, "Москва большая Иван жил."}


def test_calibrating_on_a_dev_set_does_not_change_the_labels(run_selftrain, data_files, tmp_path):
    labels = []
    for options in ([], ["--dev", data_files["train"]]):
        run_selftrain("--rounds", 1, *options)
        items = iter_items(read_dataset(tmp_path / "run/round-1/labels.spacy").passages)
        labels.append([item.answers for item in items])
    assert labels[0] == labels[1]
    own = tmp_path / "run/round-1/labels.spacy"
    assert "which is an input" in run_selftrain("--labels", own, fails=True)


def test_small_pool_gets_smaller_batches_but_none_below_eight(run_selftrain, monkeypatch):
    sizes = []
    accumulate = GradientAccumulator.accumulate

    def count_calls(self, windows, **options):
        sizes.append(len(windows))
        return accumulate(self, windows, **options)

    monkeypatch.setattr(GradientAccumulator, "accumulate", count_calls)
    for least_steps, expected in ((1, 32), (4, 15), (100, 8)):
        sizes.clear()
        run_selftrain("--rounds", 1, "--selftrain.least_steps", least_steps)
        assert (max(sizes), sum(sizes)) == (expected, 60)


def test_labels_are_learned_at_a_fraction_of_the_rate_and_gold_answers_at_all_of_it(
    run_selftrain, data_files, monkeypatch
):
    rates = []
    monkeypatch.setattr(
        GradientAccumulator, "step", lambda self, settings: rates.append(settings.learn_rate)
    )
    options = ["--training.optimizer.learn_rate", 0.01, "--selftrain.pace", 0.25]
    options += ["--training.max_steps", 1, "--gold", data_files["dev"]]
    run_selftrain("--rounds", 1, *options)
    assert rates == pytest.approx([0.01, 0.0025, 0.01])


def test_partner_must_be_a_reader(run_selftrain, encoder_path):
    assert "no trained" in run_selftrain(
        "--selftrain.partners", json.dumps([encoder_path]), fails=True
    )


def test_sweep_runs_each_threshold_from_one_source_reader(trained_model, data_files, tmp_path):
    data = [
        "--target",
        data_files["pool"],
        "--dev",
        data_files["dev"],
        "--source",
        data_files["train"],
    ]
    options = [tmp_path, "--from", trained_model, *data, "--config", "default", "--rounds", 1]
    assert "Final F1" in run_xmrc("sweep", *options, "--thresholds", "0, 1")
    found = json.loads((tmp_path / "sweep.json").read_bytes())
    assert {value: rounds[1]["labels"] for value, rounds in found.items()} == {"0": 60, "1": 0}
    first = {read_weights(path) for path in tmp_path.glob("*/round-0/model")}
    assert len(first) == 1
    assert first != {read_weights(trained_model)}
    for wrong, message in (("0.5;0.7", "takes numbers"), ("70", "is a probability")):
        assert message in run_xmrc("sweep", *options, "--thresholds", wrong, fails=True)
