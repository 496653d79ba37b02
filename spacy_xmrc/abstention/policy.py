"""The abstention policy: the only code that turns a raw prediction into an answer or none."""

from collections.abc import Iterable, Mapping
from functools import cache, partial
from typing import Any, NamedTuple, Protocol

from ..errors import InputError
from ..records import Answer, Item, Passage
from ..text.languages import UNKNOWN_LANGUAGE, detect_passage_languages
from .calibration import Calibration

# The key of the calibration for every language that has none of its own.
ANY_LANGUAGE = "xx"
POLICY_VERSION = 2


class SupportsRawPrediction(Protocol):
    @property
    def answers(self) -> tuple[Answer, ...]: ...

    @property
    def answerability(self) -> float: ...


class AbstentionPolicy(NamedTuple):
    """Whether a reader may abstain, with its calibrations and thresholds by language.

    Training keeps the policy; `training/abstention_drift.py` then corrects it for the change in
    the logits.

    version: readers stored with version 1 keep their answers. They detect English from common
        words, ignore `nlp.lang`, and apply the minimum score to the best answer only.
    """

    may_abstain: bool = True
    calibrations: Mapping[str, Calibration] = {}
    version: int = POLICY_VERSION

    def apply_settings(
        self, *, always_answer: bool | None = None, min_score: float | None = None
    ) -> "AbstentionPolicy":
        """The policy under a user's settings. `None` leaves a setting to the reader."""
        if always_answer or min_score == 0:
            return self._replace(may_abstain=False)
        if min_score is None:
            return self if always_answer is None else self._replace(may_abstain=True)
        calibrations = self._get_all_calibrations()
        return AbstentionPolicy(
            True, {lang: c._replace(min_score=min_score) for lang, c in calibrations.items()}
        )

    def shift_margins(self, offset: float) -> "AbstentionPolicy":
        """A negative `offset` makes the reader abstain more often, in every language."""
        calibrations = self._get_all_calibrations()
        return self._replace(
            calibrations={lang: c.shift_margin(offset) for lang, c in calibrations.items()}
        )

    def select_answers(
        self,
        passage: Passage,
        predictions: Iterable[SupportsRawPrediction],
        *,
        default_lang: str | None = None,
    ) -> Passage:
        """`passage` with the calibrated answers that pass the threshold, for each question.

        default_lang: applies where neither the passage nor the question states a language.
        """
        get_calibration = cache(partial(self.get_calibration, passage.text))
        items = []
        for item, raw in zip(passage.items, predictions, strict=True):
            if not raw.answers:
                items.append(Item(item.question, (), 0.0))
                continue
            calibration = get_calibration(self._select_language(passage, item, default_lang))
            answerability = calibration.calibrate_answerability(raw.answerability)
            answers = tuple(
                answer._replace(score=calibration.calibrate_score(answer.score, raw.answerability))
                for answer in raw.answers
            )
            if self.may_abstain:
                passing = tuple(
                    answer
                    for answer in answers
                    if calibration.compute_margin(answer.score, answerability) >= 0
                )
                answers = answers if self.version == 1 and answers[0] in passing else passing
            items.append(Item(item.question, answers, answerability))
        return passage._replace(items=tuple(items))

    def compute_margin(
        self,
        passage: Passage,
        prediction: SupportsRawPrediction,
        *,
        default_lang: str | None = None,
    ) -> float:
        """The log odds by which the best answer to a passage's only question passes."""
        unfiltered = self._replace(may_abstain=False)
        (item,) = unfiltered.select_answers(passage, [prediction], default_lang=default_lang).items
        lang = self._select_language(passage, item, default_lang)
        score = item.answers[0].score if item.answers else 0.0
        calibration = self.get_calibration(passage.text, lang)
        return calibration.compute_margin(score, item.answerability or 0.0)

    def get_calibration(self, text: str, stated_lang: str | None) -> Calibration:
        calibrations = self._get_all_calibrations()
        if len(calibrations) == 1:
            return calibrations[ANY_LANGUAGE]
        lang = _resolve_language(text, stated_lang, detect_english=self.version == 1)
        return calibrations.get(lang, calibrations[ANY_LANGUAGE])

    def _select_language(
        self, passage: Passage, item: Item, default_lang: str | None
    ) -> str | None:
        return get_stated_language(passage, item) or (default_lang if self.version > 1 else None)

    def _get_all_calibrations(self) -> dict[str, Calibration]:
        return {ANY_LANGUAGE: Calibration(), **self.calibrations}

    def to_dict(self) -> dict[str, Any]:
        """The policy's keys in `reader.json`."""
        stored: dict[str, Any] = {
            "abstains": self.may_abstain,
            "calibrations": {lang: c.to_dict() for lang, c in self.calibrations.items()},
        }
        if self.version > 1 and _depends_on_version(self.calibrations):
            stored["abstention_version"] = self.version
        return stored

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "AbstentionPolicy":
        entries = stored.get("calibrations", {})
        calibrations = {lang: Calibration.from_dict(entry) for lang, entry in entries.items()}
        implied_version = 1 if _depends_on_version(calibrations) else POLICY_VERSION
        version = stored.get("abstention_version", implied_version)
        return cls(stored["abstains"], calibrations, version)


def _depends_on_version(calibrations: Mapping[str, Calibration]) -> bool:
    return "en" in calibrations or any(c.min_score for c in calibrations.values())


def validate_min_score(min_score: float | None) -> float | None:
    if min_score is not None and not 0 <= min_score <= 1:
        raise InputError(f"min_score is a probability from 0 to 1, such as 0.5, not {min_score}.")
    return min_score


def get_stated_language(passage: Passage, item: Item) -> str | None:
    return passage.lang or item.question.lang


def list_language_keys(passage: Passage, item: Item, default_lang: str | None = None) -> list[str]:
    """The languages whose calibration a labelled question helps to fit.

    Applications seldom state a language, so the one detected from the script is included.
    """
    stated_langs = (get_stated_language(passage, item) or default_lang, None)
    return sorted(
        {_resolve_language(passage.text, lang) for lang in stated_langs} - {UNKNOWN_LANGUAGE}
    )


def _resolve_language(text: str, stated_lang: str | None, *, detect_english: bool = False) -> str:
    (lang,) = detect_passage_languages([Passage(text, lang=stated_lang)])
    # Detecting English depends on the length of the text, so one more sentence could flip it.
    is_detected = lang == "en" and stated_lang in (None, ANY_LANGUAGE, UNKNOWN_LANGUAGE)
    return UNKNOWN_LANGUAGE if is_detected and not detect_english else lang
