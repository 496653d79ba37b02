"""Tag a text's words, parts of speech and proper names for the question edits."""

import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import regex
from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import get_installed_models, load_model

from ..errors import InputError, summarize_error
from ..text import vietnamese
from ..text.sentences import split_sentences

_WORD = regex.compile(r"\w+(?:[-'’]\w+)*|\S")
_CAPITALISED = r"\p{Lu}[\p{L}\p{M}]+(?:[-'’][\p{L}\p{M}]+)*"
_NAME = regex.compile(
    rf"(?<![\p{{Latin}}\p{{Greek}}\p{{Cyrillic}}\d-]){_CAPITALISED}(?: {_CAPITALISED})*"
    r"|\p{Katakana}[\p{Katakana}ー・]{2,}|(?<=[《〈「『])[^《》〈〉「」『』]{2,30}(?=[》〉」』])"
)
_NUMERIC_LABELS = {"DATE", "TIME", "PERCENT", "MONEY", "QUANTITY", "ORDINAL", "CARDINAL"}
# The VLSP tag set, mapped to universal parts of speech.
_VLSP = {"N": "NOUN", "Np": "PROPN", "V": "VERB", "A": "ADJ", "E": "ADP", "CH": "PUNCT", "M": "NUM"}


class TaggedSpan(NamedTuple):
    """A word, name or phrase.

    label: a word's universal part of speech, or a name's type. form: a word's finer tag.
    """

    text: str
    start: int
    end: int
    label: str = ""
    form: str = ""


class TaggedText(NamedTuple):
    text: str
    words: list[TaggedSpan]
    names: list[TaggedSpan]


class Tagger(NamedTuple):
    name: str
    tag: Callable[[Sequence[str]], Iterable[TaggedText]]
    has_parts_of_speech: bool


def _detect_names(text: str) -> list[TaggedSpan]:
    """Detect names by katakana, title marks or capitals that are not sentence-initial."""
    sentence_starts = {start for start, _ in split_sentences(text)}
    names = []
    for match in _NAME.finditer(text):
        start, end = match.span()
        if text[start].isupper() and (start in sentence_starts or text[start - 1] in '¿¡"“«'):
            continue
        label = f"{unicodedata.name(text[start], ' ').split(' ')[0]} {' ' in match[0]}"
        names.append(TaggedSpan(match[0], start, end, label))
    return names


def _tag_with_rules(texts: Sequence[str]) -> Iterator[TaggedText]:
    for text in texts:
        words = [TaggedSpan(match[0], *match.span()) for match in _WORD.finditer(text)]
        yield TaggedText(text, words, _detect_names(text))


def _tag_with_segmenter(texts: Sequence[str]) -> Iterator[TaggedText]:
    for text in texts:
        words = [
            TaggedSpan(text[start:end], start, end, _VLSP.get(tag, "X"), tag)
            for (start, end), tag in vietnamese.tag_words(text)
        ]
        # Vietnamese also capitalises the first syllable of a common word in a title.
        ends = {word.end for word in words if word.label == "PROPN"}
        yield TaggedText(text, words, [name for name in _detect_names(text) if name.end in ends])


def _convert_doc(doc: Doc) -> TaggedText:
    words = [TaggedSpan(t.text, t.idx, t.idx + len(t), t.pos_, t.tag_) for t in doc]
    if not doc.has_annotation("ENT_IOB"):
        return TaggedText(doc.text, words, _detect_names(doc.text))
    entities = (entity for entity in doc.ents if entity.label_ not in _NUMERIC_LABELS)
    spans = (entity[1:] if entity[0].pos_ == "DET" else entity for entity in entities)
    spans = (span[:-1] if span and span[-1].tag_ == "POS" else span for span in spans)
    names = [TaggedSpan(s.text, s.start_char, s.end_char, s.label_) for s in spans if s]
    return TaggedText(doc.text, words, names)


def find_installed_pipeline(lang: str) -> str | None:
    return min((n for n in get_installed_models() if n.startswith(f"{lang}_core_")), default=None)


def load_pipeline(pipeline: str) -> Language:
    try:
        return load_model(pipeline)
    except Exception as error:  # spaCy imports and calls whatever package has that name
        raise InputError(
            f"Can't load the spaCy pipeline {pipeline}: {summarize_error(error)}"
        ) from error


def load_tagger(pipeline: str) -> Tagger:
    nlp = load_pipeline(pipeline)
    unused = [name for name in ("parser", "lemmatizer") if name in nlp.pipe_names]
    return Tagger(
        pipeline,
        lambda texts: map(_convert_doc, nlp.pipe(texts, disable=unused)),
        has_parts_of_speech=nlp("a").has_annotation("POS"),
    )


RULE_TAGGER = Tagger("rules alone", _tag_with_rules, has_parts_of_speech=False)


def load_best_tagger(lang: str) -> Tagger:
    """Load the most capable tagger that is installed for `lang`."""
    if lang == "vi" and vietnamese.has_segmenter():
        return Tagger("underthesea", _tag_with_segmenter, has_parts_of_speech=True)
    installed = find_installed_pipeline(lang)
    return load_tagger(installed) if installed else RULE_TAGGER
