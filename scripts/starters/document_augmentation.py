"""Augment the marked documents, so that the readers tolerate other layouts and missing fields."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from random import Random

from spacy_xmrc.data.formats.marked_documents import LIST_KIND, Field, MarkedDocument
from spacy_xmrc.text.sentences import find_overlapping_sentences, split_sentences

from .examples import QUESTION_MARKS, Edit, Example, contains_answer

# A reader with layout tokens must also read text whose line breaks were lost.
FLATTENED_FRACTION = 0.3
_MIN_TEXT_LENGTH = 80
_ENDS_WITH_LABEL = re.compile(r"[:：][ \t]*\Z")


def augment_documents(documents: Sequence[MarkedDocument], rng: Random) -> Iterator[Example]:
    for document in documents:
        sentences = split_sentences(document.text)
        for field in document.fields:
            for example in _generate_field_examples(document.text, sentences, field, rng):
                example = example._replace(question=_perturb_question(example.question, rng))
                yield _vary_layout(_vary_case(example, rng), rng)


def _generate_field_examples(
    text: str, sentences: Sequence[tuple[int, int]], field: Field, rng: Random
) -> Iterator[Example]:
    """Two paraphrases with other sentences dropped, and sometimes one with the value removed."""
    own_indices = {
        index
        for mention in field.mentions
        for index in find_overlapping_sentences(sentences, mention.start_char, mention.end_char)
    }
    # The first sentence is usually the title, which says what kind of document this is.
    optional = [Edit(*s) for index, s in enumerate(sentences) if index and index not in own_indices]
    for question in rng.sample(field.paraphrases, 2):
        drop_rate = rng.choice((0, 0, 0.08, 0.15))
        example = Example(text, question, field.mentions, LIST_KIND if field.is_list else None)
        yield example.apply_edits([edit for edit in optional if rng.random() < drop_rate])
    if not field.mentions or rng.random() >= 0.35:
        return
    has_labels = all(_ENDS_WITH_LABEL.search(text, 0, m.start_char) for m in field.mentions)
    if has_labels and rng.random() < 0.35:
        edits = [
            Edit(m.start_char, m.end_char, rng.choice(("", "", "______"))) for m in field.mentions
        ]
    else:
        edits = [Edit(*sentences[index]) for index in sorted(own_indices)]
    absent = Example(text, rng.choice(field.paraphrases), ()).apply_edits(edits)
    if len(absent.text) > _MIN_TEXT_LENGTH and not contains_answer(absent.text, field.mentions):
        yield absent


def _perturb_question(question: str, rng: Random) -> str:
    """Rewrite a quarter of the questions as search queries, form labels or column names."""
    if rng.random() >= 0.25:
        return question
    bare = question.strip(f" ¿:{QUESTION_MARKS}")
    lower = bare.lower()
    if len(bare.split()) > 4:
        return lower
    return rng.choice(
        [bare, f"{bare}?", f"{bare}:", lower, lower, bare.upper(), lower.replace(" ", "_")]
    )


def _vary_case(example: Example, rng: Random) -> Example:
    if rng.random() >= 0.04:
        return example
    text = rng.choice((str.upper, str.lower))(example.text)
    if len(text) != len(example.text):  # "ß" becomes "SS", which would shift the offsets
        return example
    return example._replace(text=text).apply_edits([])  # slices the answers from the new text


def _vary_layout(example: Example, rng: Random) -> Example:
    return example.flatten_layout() if rng.random() < FLATTENED_FRACTION else example


def generate_cross_document_questions(
    documents: Sequence[MarkedDocument], rng: Random, questions_per_document: int = 40
) -> Iterator[Example]:
    """Other documents' questions for the teacher to label, mostly about a key that both have."""
    questions_by_key: dict[str | None, list[str]] = defaultdict(list)
    questions_by_lang: dict[str, list[str]] = defaultdict(list)
    for document in documents:
        for field in document.fields:
            # A long question tends to name details of its own document.
            questions_by_key[field.key] += [q for q in field.paraphrases if len(q) < 45]
            questions_by_lang[document.lang] += field.paraphrases[:2]
    for document in documents:
        candidates = (questions_by_key[field.key] for field in document.fields if field.key)
        key_pools = [pool for pool in candidates if len(pool) > 6]
        seen = {question for field in document.fields for question in field.paraphrases}
        for _ in range(questions_per_document):
            use_key = key_pools and rng.random() < 0.8
            question = rng.choice(
                rng.choice(key_pools) if use_key else questions_by_lang[document.lang]
            )
            if question not in seen:
                seen.add(question)
                yield _vary_layout(Example(document.text, question, None), rng)
