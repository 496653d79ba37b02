import numpy
import pytest

from spacy_xmrc import InputError
from spacy_xmrc.abstention.calibration import Calibration, sigmoid
from spacy_xmrc.abstention.fitting import ThresholdObjective, fit_policy
from spacy_xmrc.abstention.policy import AbstentionPolicy
from spacy_xmrc.evaluation.confidence import (
    BestSpanArrays,
    compute_accuracy_by_coverage,
    compute_calibration_error,
)


def generate_overconfident_spans(size, seed, shift=0.0):
    """Guesses whose logits are three times the true ones, plus a shift."""
    rng = numpy.random.default_rng(seed)
    odds, quality = rng.normal(0, 2, size), rng.normal(1, 2, size)
    probability = numpy.vectorize(sigmoid)
    answerable = (rng.random(size) < probability(odds)) * 1.0
    is_correct = answerable * (rng.random(size) < probability(quality))
    return BestSpanArrays(
        probability(3 * odds + shift), probability(3 * quality), answerable, is_correct, is_correct
    )


def fit_test_policy(best_spans, goal=None, languages=None, previous_policy=None):
    policy = AbstentionPolicy(True, previous_policy or {})
    return fit_policy(
        policy, best_spans, languages or {}, goal or ThresholdObjective()
    ).calibrations


def apply_policy(fitted, best_spans):
    answerability = numpy.vectorize(fitted.calibrate_answerability)(best_spans.answerability)
    scores = numpy.vectorize(fitted.calibrate_score)(best_spans.score, best_spans.answerability)
    return answerability, scores, numpy.vectorize(fitted.compute_margin)(scores, answerability) >= 0


def test_calibration_error_is_the_weighted_gap_per_bin():
    probabilities, outcomes = numpy.array([0.9, 1.0, 0.15, 0.15]), numpy.array([1, 0, 0, 1])
    assert compute_calibration_error(probabilities, outcomes) == pytest.approx((0.45 + 0.35) / 2)


def test_coverage_takes_the_most_confident_answers_first():
    scores, is_correct = numpy.array([0.1, 0.9, 0.5, 0.7]), numpy.array([0, 1, 0, 1])
    curve = compute_accuracy_by_coverage(
        BestSpanArrays(scores, scores, is_correct, is_correct, is_correct)
    )
    assert [(p["coverage"], round(p["em"])) for p in curve] == [
        (25, 100),
        (50, 100),
        (75, 67),
        (100, 50),
    ]


def test_true_temperature_is_found_and_holds_on_new_questions():
    fitted, unseen = (
        fit_test_policy(generate_overconfident_spans(4000, 0))["xx"],
        generate_overconfident_spans(4000, 1),
    )
    answerability, scores, _ = apply_policy(fitted, unseen)
    assert fitted.temperature == pytest.approx(3, rel=0.1)
    assert compute_calibration_error(unseen.answerability, unseen.answerable) > 0.1
    assert compute_calibration_error(answerability, unseen.answerable) < 0.03
    assert compute_calibration_error(scores, unseen.em) < 0.05


def test_no_other_threshold_has_a_better_f1():
    best_spans = generate_overconfident_spans(300, 0)
    fitted = fit_test_policy(best_spans)["xx"]
    _, scores, attempted = apply_policy(fitted, best_spans)
    assert (attempted == (scores >= fitted.min_score)).all()

    def compute_f1(attempts):
        return numpy.where(attempts, best_spans.f1, 1 - best_spans.answerable).mean()

    assert compute_f1(attempted) == max(compute_f1(scores >= threshold) for threshold in scores)


def test_precision_and_recall_hold_on_new_questions():
    seen, unseen = generate_overconfident_spans(5000, 0), generate_overconfident_spans(5000, 1)
    *_, attempted = apply_policy(
        fit_test_policy(seen, ThresholdObjective(precision=0.85))["xx"], unseen
    )
    assert unseen.em[attempted].mean() == pytest.approx(0.85, abs=0.03)
    *_, attempted = apply_policy(
        fit_test_policy(seen, ThresholdObjective(recall=0.9))["xx"], unseen
    )
    assert attempted[unseen.answerable == 1].mean() == pytest.approx(0.9, abs=0.02)


def test_unreachable_precision_is_refused_with_what_can_be_had():
    best_spans = generate_overconfident_spans(200, 0)
    with pytest.raises(InputError, match=r"can vouch for is 0\.4\d"):
        fit_test_policy(
            best_spans._replace(
                em=numpy.arange(200) % 2,
                score=numpy.full(200, 0.5),
                answerability=numpy.full(200, 0.5),
            ),
            ThresholdObjective(precision=0.9),
        )


def test_each_language_with_enough_questions_gets_its_own():
    parts = zip(
        generate_overconfident_spans(1000, 0),
        generate_overconfident_spans(1000, 1, shift=-6),
        strict=True,
    )
    both = BestSpanArrays(*map(numpy.concatenate, parts))
    fitted = fit_test_policy(
        both, languages={"en": range(1000), "sv": range(1000, 1990), "th": range(1990, 2000)}
    )
    assert fitted.keys() == {"en", "sv", "xx"}
    assert fitted["sv"].bias - fitted["en"].bias == pytest.approx(2, abs=0.4)


def test_data_with_no_unanswerable_question_leaves_the_thresholds():
    best_spans = generate_overconfident_spans(200, 0)._replace(answerable=numpy.ones(200))
    previous_policy = {"en": Calibration(threshold=0.4), "xx": Calibration(threshold=0.1)}
    fitted = fit_test_policy(
        best_spans, languages={"ko": range(200)}, previous_policy=previous_policy
    )
    assert {lang: c.threshold for lang, c in fitted.items()} == {"en": 0.4, "xx": 0.1, "ko": 0.1}
    assert all(calibration.score_weights for calibration in fitted.values())


@pytest.mark.parametrize("start", [Calibration(), Calibration(1, 0, 0.5, (0.5, 0.2, -1), 0.3)])
def test_recall_on_answerable_questions_keeps_the_deciding_value(start):
    best_spans = generate_overconfident_spans(200, 0)._replace(answerable=numpy.ones(200))
    fitted = fit_test_policy(
        best_spans, ThresholdObjective(recall=0.8), previous_policy={"xx": start}
    )["xx"]
    assert apply_policy(fitted, best_spans)[2].mean() == pytest.approx(0.8)
    assert bool(fitted.min_score) == (fitted.score_weights == start.score_weights)
    assert bool(fitted.min_score) == bool(start.min_score)


def test_precision_holds_in_a_small_hard_language_beside_a_large_easy_one():
    easy, hard = generate_overconfident_spans(2000, 0), generate_overconfident_spans(90, 1)
    easy = easy._replace(answerable=numpy.ones(2000), em=numpy.ones(2000))
    hard = hard._replace(em=(hard.score > numpy.median(hard.score)) * 1.0)
    both = BestSpanArrays(*map(numpy.concatenate, zip(easy, hard, strict=True)))
    fitted = fit_test_policy(
        both, ThresholdObjective(precision=0.9), {"en": range(2000), "de": range(2000, 2090)}
    )
    assert hard.em[apply_policy(fitted["xx"], hard)[2]].mean() >= 0.9


def test_precision_admits_no_wrong_answer_that_brings_no_right_one():
    values = numpy.linspace(0.01, 0.99, 200)
    is_correct = (values > 0.5) * 1.0
    best_spans = BestSpanArrays(values, values, is_correct, is_correct, is_correct)
    assert (
        apply_policy(
            fit_test_policy(best_spans, ThresholdObjective(precision=0.9))["xx"], best_spans
        )[2]
        == is_correct
    ).all()


@pytest.mark.parametrize("goal", [ThresholdObjective(precision=0.9), ThresholdObjective(recall=1)])
def test_objective_that_every_answer_meets_still_abstains_on_the_lowest_scores(goal):
    confident, ones = numpy.linspace(0.8, 0.99, 100), numpy.ones(100)
    fitted = fit_test_policy(BestSpanArrays(confident, confident, ones, ones, ones), goal)["xx"]
    assert fitted.compute_margin(fitted.calibrate_score(0.001, 0.001), 0.001) < 0


def test_named_precision_outlasts_data_that_cannot_set_a_threshold():
    best_spans = generate_overconfident_spans(2000, 0)
    previous_policy = fit_test_policy(best_spans, ThresholdObjective(precision=0.7))
    assert (
        fit_test_policy(
            best_spans._replace(answerable=numpy.ones(2000)), previous_policy=previous_policy
        )
        == previous_policy
    )
