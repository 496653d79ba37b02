"""A reader that could abstain still can after training, and still learns to answer."""

import random

import pytest
import spacy
from spacy.training import Example

import spacy_xmrc
from spacy_xmrc.abstention.calibration import Calibration
from spacy_xmrc.abstention.policy import AbstentionPolicy
from spacy_xmrc.pipeline.api import get_answerer
from spacy_xmrc.reader.answerability_head import has_head
from spacy_xmrc.records import iter_items

from ..conftest import FAST_TRAINING_OPTIONS, run_xmrc
from ..tiny import get_reader
from .conftest import WHERE, generate_passages, write_data

UNANSWERABLE = generate_passages(60, 10, answerable=False)
ANSWERABLE = generate_passages(60, 11)


def predict_texts(nlp, passages):
    return [item.best_text for item in iter_items(get_answerer(nlp).answer_passages(passages))]


def count_correct(nlp, passages):
    pairs = zip(predict_texts(nlp, passages), iter_items(passages), strict=True)
    return sum(text == item.best_text for text, item in pairs)


def assert_abstention_is_kept(nlp, start):
    before = spacy.load(start)
    assert count_correct(before, UNANSWERABLE) > 50
    assert count_correct(nlp, UNANSWERABLE) >= 0.9 * count_correct(before, UNANSWERABLE)
    assert count_correct(nlp, ANSWERABLE) >= 0.95 * count_correct(before, ANSWERABLE)
    assert get_answerer(nlp).policy.calibrations["xx"].min_score > 0


@pytest.fixture
def answers_only(tmp_path):
    passages = generate_passages(60, 20) + generate_passages(60, 21, WHERE)
    return write_data(tmp_path / "answers.json", passages)


@pytest.mark.parametrize("has_dev", [False, True])
def test_train_on_answers_keeps_abstention_and_learns_a_new_question(
    abstaining_model, answers_only, tmp_path, has_dev
):
    dev = write_data(tmp_path / "dev.json", generate_passages(60, 22, WHERE))
    options = [
        *FAST_TRAINING_OPTIONS,
        "--training.max_epochs",
        30,
        *(["--dev", dev] if has_dev else []),
    ]
    run_xmrc(
        "train", tmp_path / "run", "--from", abstaining_model, "--train", answers_only, *options
    )
    nlp = spacy.load(tmp_path / "run/model-best")
    assert_abstention_is_kept(nlp, abstaining_model)
    assert count_correct(nlp, generate_passages(60, 12, WHERE)) >= 54
    assert not has_head(get_reader(nlp).encoder.network)


@pytest.mark.parametrize("batch_size", [2, 16])
def test_update_on_answers_keeps_abstention(abstaining_model, answers_only, batch_size):
    spacy.util.fix_random_seed(0)
    nlp = spacy.load(abstaining_model)
    docs = list(spacy_xmrc.read(answers_only, nlp=nlp))
    examples = [Example(doc, doc) for doc in random.sample(docs, len(docs))]
    optimizer = nlp.resume_training()
    optimizer.learn_rate = 0.001
    for batch in spacy.util.minibatch(examples * (batch_size + 2), batch_size):
        nlp.update(batch, sgd=optimizer)
    assert_abstention_is_kept(nlp, abstaining_model)


@pytest.mark.parametrize("has_gold", [False, True])
def test_rounds_keep_abstention_and_label_no_question_unanswerable(
    abstaining_model, answers_only, tmp_path, has_gold
):
    pool = generate_passages(100, 30) + generate_passages(20, 31, WHERE)
    options = [
        "--target",
        write_data(tmp_path / "pool.json", pool),
        "--rounds",
        1,
        *FAST_TRAINING_OPTIONS,
    ]
    options += ["--training.max_epochs", 5, *(["--gold", answers_only] if has_gold else [])]
    run_xmrc("selftrain", tmp_path / "run", "--from", abstaining_model, *options)
    assert_abstention_is_kept(spacy.load(tmp_path / "run/round-1/model"), abstaining_model)
    labels = spacy_xmrc.read(tmp_path / "run/round-1/labels.spacy")
    assert not any(answers == [] for doc in labels for answers in doc._.answers)


@pytest.mark.parametrize("student", ["half of the teacher", "encoder"])
def test_student_abstains_as_its_teacher_by_a_policy_of_its_own(
    abstaining_model, encoder_path, tmp_path, student
):
    pool = write_data(tmp_path / "pool.json", generate_passages(200, 40))
    options = [*FAST_TRAINING_OPTIONS, "--training.max_epochs", 10]
    options += ["--student", encoder_path] if student == "encoder" else []
    run_xmrc("distil", abstaining_model, tmp_path / "run", "--target", pool, *options)
    nlp = spacy.load(tmp_path / "run/model-best")
    assert_abstention_is_kept(nlp, abstaining_model)
    own, teachers = (
        get_answerer(pipeline).policy.calibrations["xx"]
        for pipeline in (nlp, spacy.load(abstaining_model))
    )
    assert own.min_score != teachers.min_score
    assert own.score_weights != teachers.score_weights


def test_student_learns_the_same_whatever_the_teachers_calibration(
    trained_model, data_files, tmp_path
):
    students = []
    for name, score_weights in (("raw", ()), ("calibrated", (0.1, 0.0, 3.0))):
        nlp = spacy.load(trained_model)
        policy = AbstentionPolicy(False, {"xx": Calibration(score_weights=score_weights)})
        get_reader(nlp).metadata = get_reader(nlp).metadata.replace_abstention(policy)
        nlp.to_disk(tmp_path / name)
        run_xmrc(
            "distil",
            tmp_path / name,
            tmp_path / f"{name}-run",
            "--target",
            data_files["pool"],
            *FAST_TRAINING_OPTIONS,
        )
        student = get_answerer(spacy.load(tmp_path / f"{name}-run/model-best"))
        students.append(list(student.answer_passages(ANSWERABLE[:5])))
    assert students[0] == students[1]
