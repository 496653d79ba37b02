"""Crop the passages that a student trains on. Its teachers read the whole passage."""

import random
from collections.abc import Callable, Sequence

import regex
from spacy.util import registry

from ..errors import InputError
from ..records import Item, Passage
from ..text.scripts import UNSPACED_SENTENCE_CHARACTERS
from ..text.sentences import find_overlapping_sentences, split_sentences
from .context import extract_stems

_NEEDS_NO_SPACE = regex.compile(rf"[\s{UNSPACED_SENTENCE_CHARACTERS}]")

# Returns the passage on which to train the given question.
PassageAugmenter = Callable[[Passage, Item, random.Random], Passage]


@registry.misc("spacy-xmrc.crop.v1")
def create_cropper(keep: float = 0.3, shuffle: bool = False) -> PassageAugmenter:
    """Keep the answer's sentences, the closest match to the question, and `keep` of the rest."""
    if not 0 <= keep <= 1:
        raise InputError(f"keep must be a fraction from 0 to 1, not {keep}.")

    def crop_randomly(passage: Passage, item: Item, rng: random.Random) -> Passage:
        sentences = split_sentences(passage.text)
        answer_indices, ranges = range(0), []
        if item.answers:
            best = item.answers[0]
            answer_indices = find_overlapping_sentences(sentences, best.start_char, best.end_char)
            ranges.append((sentences[answer_indices[0]][0], sentences[answer_indices[-1]][1]))
        closest = [find_closest_sentence(passage.text, sentences, item.question.text)]
        # An unanswerable variant is a hard negative only with its original's answer sentence.
        originals = (i for i in passage.items if item.twin_of and i.question.id == item.twin_of)
        for answer in next((i.answers or () for i in originals), ())[:1]:
            closest += find_overlapping_sentences(sentences, answer.start_char, answer.end_char)
        ranges += [
            sentence
            for index, sentence in enumerate(sentences)
            if index not in answer_indices and (index in closest or rng.random() < keep)
        ]
        ordered = rng.sample(ranges, len(ranges)) if shuffle else sorted(ranges)
        return crop_passage(passage, item, ordered)

    return crop_randomly


def find_closest_sentence(text: str, sentences: Sequence[tuple[int, int]], question: str) -> int:
    question_stems = extract_stems(question)
    overlaps = [len(question_stems & extract_stems(text[start:end])) for start, end in sentences]
    return overlaps.index(max(overlaps)) if overlaps else 0


def crop_passage(passage: Passage, item: Item, ranges: Sequence[tuple[int, int]]) -> Passage:
    """Concatenate `ranges` of the text, keeping only `item` and its answers within them."""
    text, shifts = "", []
    for start, end in ranges:
        if text and not _NEEDS_NO_SPACE.match(text[-1]):  # the last sentence has no space after it
            text += " "
        shifts.append(len(text) - start)
        text += passage.text[start:end]
    answers = tuple(
        answer._replace(start_char=answer.start_char + shift, end_char=answer.end_char + shift)
        for answer in item.answers or ()
        for (start, end), shift in zip(ranges, shifts, strict=True)
        if start <= answer.start_char and answer.end_char <= end
    )
    return passage._replace(text=text.rstrip(), items=(item._replace(answers=answers),))
