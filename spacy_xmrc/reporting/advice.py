"""Summarize a run's figures as a verdict and recommendations."""

from collections.abc import Iterator
from typing import NamedTuple

from ..console import format_count
from ..selftraining.round_result import START_ROUND
from .figures import Figures
from .type_analysis import filter_large_groups

_MIN_POOL_QUESTIONS, _MIN_DEV_QUESTIONS = 2000, 500
_MAX_CALIBRATION_ERROR = 0.1


class Advice(NamedTuple):
    """outcome: helped, unclear, harmed or unknown."""

    outcome: str
    verdict: str
    where: list[str]
    steps: list[str]


def build_advice(figures: Figures) -> Advice:
    outcome, verdict = _format_verdict(figures)
    return Advice(
        outcome, verdict, list(_describe_gains(figures)), list(_list_next_steps(figures, outcome))
    )


def _get_best_round(figures: Figures) -> Figures:
    best = figures["best"]
    return figures["start"] if best == START_ROUND else figures["rounds"][best]


def _format_verdict(figures: Figures) -> tuple[str, str]:
    rounds = figures["rounds"]
    first, final = figures["start"] or rounds[0], rounds[figures["final"]]
    best = _get_best_round(figures)
    if best["number"] == 0 and figures["start"]:  # training on gold or source data was the gain
        final = best
    best_note = f"model-best is {'the ' * (best['number'] == START_ROUND)}{best['name'].lower()}."
    if not figures["dev_questions"]:
        return "unknown", f"With no dev set, whether the run helped cannot be measured. {best_note}"
    if "gain" not in final:
        return "unknown", f"No round was trained, so dev F1 stays at {first['f1']:.1f}. {best_note}"
    low, high = final["gain"]["f1_interval"]
    change = (
        f"dev F1 went from {first['f1']:.1f} to {final['f1']:.1f} in {final['name'].lower()} "
        f"({final['gain']['f1']:+.1f}; 95% interval {low:+.1f} to {high:+.1f}). {best_note}"
    )
    if low > 0 and best is not first:
        return "helped", f"The run helped: {change}"
    if high < 0:
        return "harmed", f"The rounds did harm, and were set aside: {change}"
    if best is first:
        return "unclear", f"No round was kept: {change}"
    return "unclear", f"The gain is within noise: {change}"


def _describe_gains(figures: Figures) -> Iterator[str]:
    for result in figures["rounds"]:
        if result["problem"]:
            yield f"{result['name']} was rejected, since {result['problem']}."
    for name, noun in (("question_types", "questions"), ("answer_types", "answers")):
        rows = filter_large_groups(figures[name]["types"])
        for verb, sign, bound in (("gained", 1, 0), ("lost", -1, 1)):
            significant = [row for row in rows if sign * row["gain_interval"][bound] > 0]
            if largest := sorted(significant, key=lambda row: -abs(row["gain"]))[:3]:
                names = ", ".join(f"{row['type']} ({row['gain']:+.1f})" for row in largest)
                yield f"Types of {noun} that {verb} beyond noise: {names}."
        if name == "question_types" and len(rows) > 1 and figures["best"] != START_ROUND:
            is_kept = figures["best"] > 0
            f1, kind = min((row["first_f1"] + is_kept * row["gain"], row["type"]) for row in rows)
            yield f"The weakest type of question for model-best is {kind}, at {f1:.1f} F1."


def _list_next_steps(figures: Figures, outcome: str) -> Iterator[str]:
    rounds, dev_count = figures["rounds"], figures["dev_questions"]
    best = _get_best_round(figures)
    if not dev_count:
        yield "Answer 200 or more target questions, chosen at random, and give them as --dev."
    elif outcome == "unclear" and dev_count < _MIN_DEV_QUESTIONS:
        question_count = format_count(dev_count, "dev question")
        yield f"{question_count} cannot show a gain of a point or two. Add more."
    if not figures["gold_questions"]:
        yield "Answer the 100 questions that spacy xmrc suggest picks, and give them as --gold."
    if figures["pool_questions"] < _MIN_POOL_QUESTIONS:
        pool_size = format_count(figures["pool_questions"], "question")
        yield f"Gains grow with the pool, and this one has {pool_size}. Add unlabelled ones."
    if not figures["partners"] and len(rounds) > 1:
        yield "The reader taught itself alone. A second encoder helps: set selftrain.partners."
    if outcome == "helped" and figures["best"] == len(rounds) - 1:
        yield "The last round was the best. Raise --rounds, which extends this run."
    if best.get("score_calibration_error", 0) > _MAX_CALIBRATION_ERROR:
        yield "Its scores are not probabilities. Run spacy xmrc calibrate on a larger dev set."
    if dev_count and "r_unans" not in best:
        yield "To measure abstention, add unanswerable dev questions, as spacy xmrc perturb does."
