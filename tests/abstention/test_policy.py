import pytest

from spacy_xmrc.abstention.calibration import Calibration, logit
from spacy_xmrc.abstention.policy import AbstentionPolicy, list_language_keys
from spacy_xmrc.reader.decoding import RawPrediction
from spacy_xmrc.records import Answer, Item, Passage, Question

from ..conftest import ROOT
from ..tiny import read_json

SHORT_ENGLISH = "Bo won."
LONG_ENGLISH = "Bo won the race and the prize, with a bicycle from the shop."
PREDICTION = RawPrediction(tuple(Answer("Bo", 0, 2, score) for score in (0.6, 0.3, 0.05)), 0.15)
BY_LANGUAGE = {"en": Calibration(threshold=0.223), "xx": Calibration(threshold=0.068)}


def select_scores(policy, text=SHORT_ENGLISH, lang=None, **options):
    passage = Passage(text, (Item(Question("Who won?", lang=lang)),))
    (item,) = policy.select_answers(passage, [PREDICTION], **options).items
    return [answer.score for answer in item.answers]


def load_released(calibrations):
    stored = {lang: calibration.to_dict() for lang, calibration in calibrations.items()}
    return AbstentionPolicy.from_dict({"abstains": True, "calibrations": stored})


@pytest.mark.parametrize("may_abstain", [True, False])
@pytest.mark.parametrize(
    ("min_score", "expected"), [(0, [0.6, 0.3, 0.05]), (0.3, [0.6, 0.3]), (0.5, [0.6]), (1, [])]
)
def test_min_score_applies_to_every_answer_and_replaces_the_threshold(
    may_abstain, min_score, expected
):
    policy = AbstentionPolicy(may_abstain, {"xx": Calibration(min_score=0.9)})
    assert select_scores(policy.apply_settings(min_score=min_score)) == expected


def test_min_score_is_compared_with_the_calibrated_score():
    policy = AbstentionPolicy(True, {"xx": Calibration(score_weights=(1, 0, -logit(0.3)))})
    assert select_scores(policy.apply_settings(min_score=0.45)) == pytest.approx([7 / 9, 0.5])


def test_always_answer_overrides_min_score():
    policy = AbstentionPolicy().apply_settings(always_answer=True, min_score=0.9)
    assert len(select_scores(policy)) == 3


def test_threshold_follows_the_stated_or_pipeline_language_and_not_the_text_length():
    policy = AbstentionPolicy.from_dict(read_json(ROOT / "spacy_xmrc/starters/starter/reader.json"))
    assert policy.calibrations == BY_LANGUAGE
    for text in (SHORT_ENGLISH, LONG_ENGLISH):
        assert select_scores(policy, text)
        assert select_scores(policy, text, default_lang="xx")
        assert select_scores(policy, text, lang="de", default_lang="en")
        assert not select_scores(policy, text, lang="en-GB")
        assert not select_scores(policy, text, default_lang="en")


def test_calibration_is_fitted_under_the_keys_that_select_it():
    item = Item(Question("Who won?"))
    assert list_language_keys(Passage(LONG_ENGLISH), item) == []
    assert list_language_keys(Passage(LONG_ENGLISH), item, "en") == ["en"]
    assert list_language_keys(Passage("她住在北京。", lang="ja"), item) == ["ja", "zh"]


def test_released_policy_keeps_its_answers():
    assert not select_scores(load_released(BY_LANGUAGE), LONG_ENGLISH)
    assert select_scores(load_released(BY_LANGUAGE), SHORT_ENGLISH, default_lang="en")
    assert len(select_scores(load_released({"xx": Calibration(min_score=0.5)}))) == 3
    assert not select_scores(load_released({"xx": Calibration(min_score=0.7)}))


def test_stored_keys_round_trip():
    policy = AbstentionPolicy(False, {"xx": Calibration(2.0, -1.0, 0.3, (1.0, 0.5, 0.1), 0.4)})
    stored = policy.to_dict()
    assert (stored["abstains"], stored["calibrations"]["xx"]["least_score"]) == (False, 0.4)
    assert AbstentionPolicy.from_dict(stored) == policy


@pytest.mark.parametrize(
    "calibration",
    [
        Calibration(2.0, -1.0, 0.3),
        Calibration(min_score=0.4),
        Calibration(score_weights=(0.5, 0.2, -1.0), min_score=0.4),
    ],
)
def test_shift_adds_its_offset_to_the_margin(calibration):
    def compute_margin(own):
        return own.compute_margin(own.calibrate_score(0.3, 0.8), own.calibrate_answerability(0.8))

    shifted = calibration.shift_margin(-1.5)
    assert compute_margin(shifted) == pytest.approx(compute_margin(calibration) - 1.5)
