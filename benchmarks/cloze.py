"""Questions made from passages alone, by blanking a phrase that recurs (Ram et al., 2021)."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import permutations

import regex

from spacy_xmrc.records import Answer, Item, Passage, Question
from spacy_xmrc.text.sentences import split_sentences

_WHAT = {"zh": "什麼", "ko": "무엇", "ja": "何", "fr": "quoi"}
_PHRASE = regex.compile(r"(?<![\p{Latin}\p{Hangul}\d])\w[\w ]{1,20}\w")
_CONTEXT = 30  # characters on each side of the blank


def generate_cloze_questions(passages: Sequence[Passage]) -> list[Passage]:
    return [asked for passage in passages for asked in _of_passage(passage)]


def _of_passage(passage: Passage) -> Iterator[Passage]:
    """A sentence is the question, and the others are its passage."""
    sentences = [passage.text[start:end] for start, end in split_sentences(passage.text)]
    used = set()
    for first, second in permutations(range(len(sentences)), 2):
        asking, answering = sentences[first], sentences[second]
        start, _, size = SequenceMatcher(None, asking, answering, False).find_longest_match()
        phrase = _PHRASE.search(asking, start, start + size)
        if not phrase or phrase[0] in used:
            continue
        before, after = asking[: phrase.start()][-_CONTEXT:], asking[phrase.end() :][:_CONTEXT]
        if after[:1].isdigit():
            continue
        used.add(phrase[0])
        question = f"{before}{_WHAT[str(passage.lang)]}{after}".strip(" .。") + "?"
        text = "".join(sentences[:first] + sentences[first + 1 :])
        places = regex.finditer(regex.escape(phrase[0]), text)
        answers = tuple(Answer(place[0], *place.span()) for place in places)
        yield passage._replace(text=text, items=(Item(Question(question), answers),))
