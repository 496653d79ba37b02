"""Augment the public data sets, whose passages are prose and whose questions are answerable."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from random import Random

from spacy_xmrc.augmentation.unanswerable import generate_variants
from spacy_xmrc.records import Passage
from spacy_xmrc.text.sentences import find_overlapping_sentences, split_sentences

from .examples import (
    QUESTION_MARKS,
    Edit,
    Example,
    build_examples,
    contains_answer,
    group_into_passages,
)

_SWAP_KINDS = ("entity_swap", "number_swap")
_PARAGRAPH_BREAK = "\n\n"


def mix_languages(
    translated: Sequence[Passage], english: Mapping[str | None, Example], rng: Random
) -> Iterator[Example]:
    """Sample 70% of the questions. In half of those, the passage or the question is in English.

    english: the originals by question id. A question that is not in it is held out.
    """
    for passage in translated:
        for item in passage.items:
            original = english.get(item.question.id)
            if original and item.answers is not None and rng.random() < 0.7:
                (example,) = build_examples([passage._replace(items=(item,))])
                english_question = example._replace(question=original.question)
                english_passage = original._replace(question=example.question)
                yield rng.choice([example, example, english_question, english_passage])


class _Neighbours:
    """Passages close together in a file usually share an article, so they are hard distractors."""

    def __init__(self, examples: Sequence[Example]) -> None:
        self._texts = list(dict.fromkeys(example.text for example in examples))
        self._indices = {text: index for index, text in enumerate(self._texts)}

    def sample_text(self, text: str, rng: Random) -> str:
        return self._texts[(self._indices[text] + rng.choice((-2, -1, 1, 2))) % len(self._texts)]


def augment_passages(examples: Sequence[Example], rng: Random) -> Iterator[Example]:
    """A variant of each example, and for about a quarter of them an unanswerable one too."""
    neighbours = _Neighbours(examples)
    for example in examples:
        if rng.random() < 0.1:
            example = example._replace(
                question=example.question.lower().rstrip(f" {QUESTION_MARKS}")
            )
        before, after = (neighbours.sample_text(example.text, rng) for _ in range(2))
        has_distractors = bool(example.answers) and not contains_answer(
            before + after, example.answers or ()
        )
        draw = rng.random()
        if draw < 0.08 and has_distractors:
            yield _pad_text(example, before, after)
        elif 0.08 <= draw < 0.18 and example.answers:
            yield _remove_other_sentence(example, rng)
        elif 0.18 <= draw < 0.24:
            yield _wrap_lines(example)
        else:
            yield example
        if example.answers and rng.random() < 0.15:
            yield from _remove_answer_sentence(example)
        if has_distractors and rng.random() < 0.06:
            text = rng.choice([before, before + _PARAGRAPH_BREAK + after])
            yield Example(text, example.question, ())
    yield from _generate_twins(examples, _SWAP_KINDS, 0.07, rng)


def _pad_text(example: Example, before: str, after: str) -> Example:
    length = len(example.text)
    return example.apply_edits(
        [Edit(0, 0, before + _PARAGRAPH_BREAK), Edit(length, length, _PARAGRAPH_BREAK + after)]
    )


def _wrap_lines(example: Example) -> Example:
    """Break lines in mid-sentence, as in text extracted from a PDF file."""
    lines = re.finditer(r".{55,}? ", example.text)
    return example.apply_edits([Edit(line.end() - 1, line.end(), "\n") for line in lines])


def _partition_sentences(example: Example) -> tuple[list[Edit], list[Edit]]:
    """The deletions of the sentences that hold the answer, and those of the other sentences."""
    ranges = split_sentences(example.text)
    (answer,) = example.answers or ()
    indices = find_overlapping_sentences(ranges, answer.start_char, answer.end_char)
    edits = [Edit(start, end) for start, end in ranges]
    return edits[indices.start : indices.stop], edits[: indices.start] + edits[indices.stop :]


def _remove_other_sentence(example: Example, rng: Random) -> Example:
    """Without these examples, a gap in the text would signal an unanswerable question."""
    _, others = _partition_sentences(example)
    return example.apply_edits([rng.choice(others)]) if others else example


def _remove_answer_sentence(example: Example) -> Iterator[Example]:
    own, others = _partition_sentences(example)
    edited = example._replace(answers=()).apply_edits(own)
    if len(own) == 1 and others and not contains_answer(edited.text, example.answers or ()):
        yield edited


def _generate_twins(
    examples: Sequence[Example], kinds: Collection[str], fraction: float, rng: Random
) -> Iterator[Example]:
    """An unanswerable variant for `fraction` of the examples, where one of `kinds` applies."""
    passages = group_into_passages(e for e in examples if rng.random() < fraction)
    for index, twin in generate_variants(passages, kinds=kinds, seed=rng.getrandbits(32)):
        yield Example(passages[index].text, twin.question.text, ())


def generate_near_misses(examples: Sequence[Example], rng: Random) -> Iterator[Example]:
    """Edited questions that may or may not have an answer, for the teacher to label."""
    for twin in _generate_twins(examples, (*_SWAP_KINDS, "negation"), 0.45, rng):
        yield twin._replace(answers=None)
    neighbours = _Neighbours(examples)
    for passage in group_into_passages(examples):
        questions = [item.question.text for item in passage.items]
        for question in questions:
            draw, neighbour = rng.random(), neighbours.sample_text(passage.text, rng)
            text, edited = passage.text, question
            if draw < 0.3:
                edited = _splice_questions(question, rng.choice(questions), rng)
            elif draw < 0.45:
                edited = _replace_word(question, neighbour, rng)
            elif draw < 0.55:
                text = neighbour
            if edited.strip() and (text, edited) != (passage.text, question):
                yield Example(text, edited, None)


def _split_words(text: str, question: str) -> list[str]:
    """Words with their trailing spaces, or characters if `question` is written without spaces."""
    return re.findall(r"\S+\s*" if question.count(" ") > 2 else r".", text)


def _splice_questions(first: str, second: str, rng: Random) -> str:
    head, tail = _split_words(first, first), _split_words(second, first)
    head_end, tail_start = (int(len(words) * rng.uniform(0.3, 0.7)) for words in (head, tail))
    return "".join(head[:head_end] + tail[tail_start:])


def _replace_word(question: str, other_text: str, rng: Random) -> str:
    words, candidates = _split_words(question, question), _split_words(other_text, question)
    if words and candidates:
        words[rng.randrange(len(words))] = rng.choice(candidates)
    return "".join(words)
