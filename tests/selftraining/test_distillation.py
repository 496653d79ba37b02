import pytest
import torch
import transformers

import spacy_xmrc
from spacy_xmrc import Answer
from spacy_xmrc.pipeline.api import get_answerer
from spacy_xmrc.reader.batching import collate_windows
from spacy_xmrc.reader.network import get_layers
from spacy_xmrc.reader.optimization.loss import collate_targets, compute_joint_loss
from spacy_xmrc.records import Item, Passage
from spacy_xmrc.selftraining import distillation

from ..conftest import FAST_TRAINING_OPTIONS, run_xmrc
from ..reader.optimization.test_step import BO_ANSWER, create_accumulator_and_windows
from ..tiny import build_checkpoint, generate_squad, get_reader, load_tiny, read_json, write_json


def test_student_with_another_tokenizer_learns_from_unlabelled_questions(
    trained_model, data_files, tmp_path
):
    student = build_checkpoint("xlm-roberta", tmp_path / "student", transformers.AutoModel)
    pool = write_json(tmp_path / "pool.json", generate_squad(100, seed=9, labelled=False))
    options = [
        "--student",
        student,
        "--dev",
        data_files["dev"],
        *FAST_TRAINING_OPTIONS,
        "--training.max_epochs",
        25,
    ]
    options += ["--components.xmrc_qa.model.freeze_embeddings", "false"]
    assert "Teacher: dev EM" in run_xmrc(
        "distil", trained_model, tmp_path / "run", "--target", pool, *options
    )
    assert read_json(tmp_path / "run/model-best/metrics.json")["em"] > 90
    assert [path.name for path in (tmp_path / "run").glob("[!.]*")] == ["model-best"]
    nlp = spacy_xmrc.load(tmp_path / "run/model-best")
    assert spacy_xmrc.ask(nlp, "Who won?", "It rains. Bo won. It is in Oslo.")[0].text == "Bo"


def test_teachers_predictions_are_matched_in_its_proportions(get_checkpoint):
    # "B" and "Bo" are one piece to this student.
    candidates = (Answer("Bo", 0, 2, 0.4), Answer("B", 0, 1, 0.2), Answer("won", 3, 6, 0.2))
    passages = [Passage("Bo won", (Item(BO_ANSWER.question, candidates, answerability=0.9),))]
    _, accumulator, (window,) = create_accumulator_and_windows(get_checkpoint(), passages)
    assert (window.targets, window.probabilities) == (((0, 0), (1, 1)), pytest.approx((0.75, 0.25)))
    cpu = torch.device("cpu")
    batch = collate_windows([window], accumulator.reader.tokenizer, cpu)
    probabilities = torch.ones(1, 2, batch.ids.shape[1])
    probabilities[0, :, [0, window.offset, window.offset + 1]] = torch.tensor([0.1, 0.6, 0.3])
    loss = compute_joint_loss(probabilities.log(), batch, collate_targets([window], cpu))
    assert loss == pytest.approx(-torch.tensor([0.6, 0.3]).log() @ torch.tensor([0.75, 0.25]))


def test_teachers_abstention_is_taught_as_no_answer(trained_model, tmp_path):
    teacher = get_answerer(spacy_xmrc.load(trained_model, config={"min_score": 1.0}))
    pool = [Passage("Bo won.", (Item(BO_ANSWER.question),))]
    (example,) = distillation._label_examples(teacher, pool, tmp_path / "teacher")
    assert (example.items[0].answers, example.items[0].is_trainable) == ((), True)


def test_teacher_must_be_able_to_answer(encoder_path, data_files, tmp_path):
    command = [
        "distil",
        encoder_path,
        tmp_path,
        "--target",
        data_files["pool"],
        "--student",
        encoder_path,
    ]
    assert "no trained question answering head" in run_xmrc(*command, fails=True)


@pytest.mark.parametrize("family", ["bert", "distilbert"])
def test_student_is_by_default_half_of_the_teacher(get_checkpoint, data_files, tmp_path, family):
    teacher = get_checkpoint(family)
    command = ["distil", teacher, tmp_path, "--target", data_files["pool"]]
    assert "has 2" in run_xmrc(*command, "--layers", 3, fails=True)
    run_xmrc(*command, "--training.optimizer.learn_rate", 0)
    whole, pruned = (
        get_layers(get_reader(load_tiny(model)).encoder.network)
        for model in (teacher, tmp_path / "model-best")
    )
    assert len(pruned) == 1
    torch.testing.assert_close(pruned[0].state_dict(), whole[0].state_dict())
