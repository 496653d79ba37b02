"""What kind of phrase an answer is, in the classes of Huang, Huang and Lee (2021)."""

from collections.abc import Callable, Sequence

import regex
from spacy.language import Language
from spacy.tokens import Span

from ..augmentation.tagging import find_installed_pipeline
from ..evaluation.question_types import OTHER_TYPE
from ..records import Answer
from ..text.sentences import find_overlapping_sentences, split_sentences

NO_ANSWER = "No answer"
_NUMERIC = regex.compile(r"[\d〇零一二三四五六七八九十百千萬万億亿兩两]")
_DIGIT = regex.compile(r"\d")
_CONTEXT_CHARS = 200  # characters on each side, where a sentence is longer
# The labels of OntoNotes, WikiNER and KLUE.
_ENTITY_TYPES = {
    "Date": {"DATE", "TIME", "DT", "TI"},
    "Other Numeric": {"CARDINAL", "ORDINAL", "QUANTITY", "MONEY", "PERCENT", "QT"},
    "Person": {"PERSON", "PER", "PS"},
    "Location": {"GPE", "LOC", "FAC", "LC"},
}
_TYPE_BY_ENTITY_LABEL = {label: kind for kind, labels in _ENTITY_TYPES.items() for label in labels}
_YEAR = regex.compile(r"\b(?:1\d|20)\d\d\b")
_TYPE_BY_HEAD_POS = {
    "NOUN": "Common Noun Phrase",
    "VERB": "Verb Phrase",
    "AUX": "Verb Phrase",
    "ADJ": "Adjective Phrase",
}


class AnswerTypeClassifier:
    """Without a trained spaCy pipeline, answers are classified only by their digits."""

    def __init__(self, lang: str, pipeline: str | None, load: Callable[[str], Language]) -> None:
        self._lang = lang
        self.pipeline = pipeline or find_installed_pipeline(lang)
        self._nlp = load(self.pipeline) if self.pipeline else None

    def __call__(self, answers: Sequence[tuple[str, Answer]]) -> list[str]:
        """Each answer comes with its passage."""
        if self._nlp is None:
            return ["Has a digit" if _DIGIT.search(a.text) else "No digit" for _, a in answers]
        excerpts = [_extract_sentence(text, answer) for text, answer in answers]
        docs = self._nlp.pipe(text for text, _, _ in excerpts)
        spans = (
            doc.char_span(start, end, alignment_mode="expand")
            for doc, (_, start, end) in zip(docs, excerpts, strict=True)
        )
        return [classify_span(span, self._lang) if span else OTHER_TYPE for span in spans]


def _extract_sentence(text: str, answer: Answer) -> tuple[str, int, int]:
    """Return the answer's sentence, and the answer's offsets in it."""
    offset = max(0, answer.start_char - _CONTEXT_CHARS)
    excerpt, start = text[offset : answer.end_char + _CONTEXT_CHARS], answer.start_char - offset
    sentences = split_sentences(excerpt)
    indices = find_overlapping_sentences(sentences, start, start + len(answer.text))
    first, last = sentences[indices[0]][0], sentences[indices[-1]][1]
    return excerpt[first:last], start - first, start - first + len(answer.text)


def classify_span(span: Span, lang: str) -> str:
    head = span.root
    if head.pos_ == "ADP":  # "in 1990" is a date
        head = next((t for t in head.children if span.start <= t.i < span.end), head)
    kind = _TYPE_BY_ENTITY_LABEL.get(head.ent_type_)
    if lang == "zh":
        is_number = kind in ("Date", "Other Numeric") or head.pos_ == "NUM"
        if is_number and _NUMERIC.search(span.text):
            return "Numeric"
        return "Entity" if head.ent_type_ else "Description"
    if kind:
        return kind
    if head.like_num or (len(span) <= 4 and any(token.like_num for token in span)):
        # Many pipelines have no label for dates.
        return "Date" if _YEAR.search(span.text) else "Other Numeric"
    if head.ent_type_ or head.pos_ == "PROPN":
        return "Other Proper Noun" if lang == "fr" else "Other Entity"
    has_subject = any(t.dep_.startswith("nsubj") and t.head == head for t in span)
    if lang != "fr" and has_subject and any("Fin" in t.morph.get("VerbForm", []) for t in span):
        return "Clause"
    return _TYPE_BY_HEAD_POS.get(head.pos_, OTHER_TYPE)
