"""The model card. It is kept in a pipeline's meta, from which `spacy package` writes a README."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from spacy.language import Language
from spacy.util import get_model_meta

from ..records import Passage
from ..text.languages import UNKNOWN_LANGUAGE, detect_passage_languages
from .discovery import find_pipeline_directory

_KEY = "xmrc"
_STARTER_ENCODERS = {
    "starter": "FacebookAI/xlm-roberta-base (MIT)",
    "starter-mbert": "google-bert/bert-base-multilingual-cased (Apache-2.0)",
}
_STARTER_SOURCES = [
    {"name": "SQuAD", "author": "Rajpurkar et al.", "license": "CC BY-SA 4.0"},
    {"name": "TyDiQA", "author": "Clark et al.", "license": "Apache-2.0"},
]


def initialize_model_card(nlp: Language, model: str) -> None:
    """For a pipeline whose reader is a copy of this model's."""
    directory = find_pipeline_directory(model)
    inherited = get_model_meta(directory).get(_KEY) if directory else None
    _write_card(nlp, inherited or {"base": get_public_name(model), "data": []})


def record_training(nlp: Language, *data: Sequence[Passage], partners: Iterable[str] = ()) -> None:
    """Counts only: no text and no file name goes into a card."""
    counts: Counter[tuple[str, str]] = Counter()
    for passages in data:
        for passage, lang in zip(passages, detect_passage_languages(passages), strict=True):
            for item in (item for item in passage.items if item.is_trainable):
                kind = "pseudo-labels" if item.is_predicted else "labelled questions"
                counts["unanswerable twins" if item.twin_of else kind, lang] += 1
    facts = _get_card_data(nlp)
    added = [{"kind": kind, "lang": lang, "questions": n} for (kind, lang), n in counts.items()]
    teachers = sorted({*facts.get("partners", ()), *map(get_public_name, partners)})
    _write_card(nlp, facts | {"data": [*facts["data"], *added], "partners": teachers})
    record_scores(nlp, None)


def record_scores(nlp: Language, metrics: Mapping[str, Any] | None) -> None:
    """With `None`, earlier scores no longer hold."""
    names = ("em", "f1", "f1_interval", "questions", "signature")
    nlp.meta.pop("performance", None)
    if metrics:
        nlp.meta["performance"] = {"xmrc_em": metrics["em"] / 100, "xmrc_f1": metrics["f1"] / 100}
    _write_card(
        nlp, _get_card_data(nlp) | {"scores": metrics and {name: metrics[name] for name in names}}
    )


def get_base_model(nlp: Language) -> str:
    return _get_card_data(nlp)["base"]


def get_public_name(model: str) -> str:
    """A folder's place on someone's disk is nobody else's business."""
    return Path(model).resolve().name if Path(model).exists() else model


def _get_card_data(nlp: Language) -> dict[str, Any]:
    return nlp.meta.get(_KEY) or {"base": None, "data": []}


def _write_card(nlp: Language, facts: dict[str, Any]) -> None:
    meta = nlp.meta
    earlier = _format_notes(meta[_KEY]) if _KEY in meta else ""
    theirs = meta.get("notes", "").replace(earlier, "").strip()
    meta[_KEY], meta["notes"] = facts, f"{theirs}\n\n{_format_notes(facts)}".strip()
    meta["description"] = meta.get("description") or "A reader for extractive question answering."
    if facts["base"] in _STARTER_ENCODERS:
        meta["license"] = meta.get("license") or "CC BY-SA 4.0"
        meta["sources"] = meta.get("sources") or _STARTER_SOURCES


def _format_notes(facts: Mapping[str, Any]) -> str:
    base, data, scores = facts["base"], facts["data"], facts.get("scores")
    if base in _STARTER_ENCODERS:
        origin = f"spacy-xmrc's `{base}`, which is {_STARTER_ENCODERS[base]} trained in English"
        licence = "It holds the starter's weights, which are CC BY-SA 4.0: keep the credits above."
    else:
        origin = f"`{base}`" if base else "not recorded"
        licence = "It holds the base model's weights, so that model's licence applies."
    languages = sorted({own["lang"] for own in data} - {UNKNOWN_LANGUAGE})
    lessons = [f"{own['questions']:,} {own['kind']} ({own['lang']})" for own in data]
    lines = {
        "Base model": origin,
        "Trained further on": ", ".join(lessons).replace(f" ({UNKNOWN_LANGUAGE})", "") or "nothing",
        "Languages of that data": ", ".join(languages),
        "Labelled together with": ", ".join(f"`{name}`" for name in facts.get("partners", ())),
        "Scores": _format_scores(scores) if scores else "not measured",
        "Licence": f"{licence} The terms of its training data, and of any translator or "
        "translations that it holds, may apply too.",
    }
    return "### Model card\n\n" + "\n".join(f"- **{k}:** {v}" for k, v in lines.items() if v)


def _format_scores(scores: Mapping[str, Any]) -> str:
    low, high = scores["f1_interval"]
    return (
        f"EM {scores['em']:.1f} and F1 {scores['f1']:.1f} (95% interval {low:.1f} to {high:.1f}) "
        f"on {scores['questions']:,} dev questions, which also chose or calibrated it "
        f"(`{scores['signature']}`)"
    )
