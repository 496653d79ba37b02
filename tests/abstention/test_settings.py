import pytest
import spacy

import spacy_xmrc
from spacy_xmrc.abstention.calibration import Calibration
from spacy_xmrc.abstention.policy import AbstentionPolicy
from spacy_xmrc.pipeline.api import get_answerer

from ..conftest import run_xmrc
from ..tiny import get_reader
from .conftest import WHO, generate_passages, write_data

TEXT = "Bo won. Ana won. It rains."


def list_scores(nlp):
    return [answer.score for answer in spacy_xmrc.ask(nlp, WHO, TEXT, top_k=4)]


@pytest.mark.parametrize("model", ["trained_model", "abstaining_model"])
def test_min_score_filters_every_answer_and_is_saved(request, model, tmp_path):
    path = request.getfixturevalue(model)
    scores = list_scores(spacy_xmrc.load(path, config={"min_score": 0}))
    assert len(scores) == 4
    nlp = spacy_xmrc.load(path, config={"min_score": (scores[1] + scores[2]) / 2})
    nlp.to_disk(tmp_path / "saved")
    blank = spacy.blank("xx")
    blank.add_pipe("xmrc_qa", config={"model": {"name": str(tmp_path / "saved")}})
    for pipeline in (nlp, spacy.load(tmp_path / "saved"), blank):
        assert list_scores(pipeline) == pytest.approx(scores[:2])


@pytest.mark.parametrize("min_score", [-0.1, 50])
def test_min_score_must_be_a_probability(trained_model, min_score):
    with pytest.raises(spacy_xmrc.InputError, match="min_score is a probability"):
        spacy_xmrc.load(trained_model, config={"min_score": min_score})


def test_calibrate_replaces_a_saved_min_score(abstaining_model, tmp_path):
    spacy_xmrc.load(abstaining_model, config={"min_score": 1.0}).to_disk(tmp_path / "start")
    passages = generate_passages(30, 0) + generate_passages(30, 1, answerable=False)
    run_xmrc(
        "calibrate", tmp_path / "start", write_data(tmp_path / "d.json", passages), tmp_path / "o"
    )
    assert 0 < get_answerer(spacy.load(tmp_path / "o")).policy.calibrations["xx"].min_score < 1


@pytest.mark.parametrize(("lang", "is_answered"), [("en", False), ("de", True), ("xx", True)])
def test_threshold_follows_the_pipelines_language(trained_model, lang, is_answered):
    nlp = spacy.blank(lang)
    nlp.add_pipe("xmrc_qa", config={"model": {"name": str(trained_model)}})
    calibrations = {"en": Calibration(threshold=1.0), "xx": Calibration(threshold=0.0)}
    reader = get_reader(nlp)
    reader.metadata = reader.metadata.replace_abstention(AbstentionPolicy(True, calibrations))
    assert bool(list_scores(nlp)) is is_answered
