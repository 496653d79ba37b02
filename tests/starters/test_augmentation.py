from random import Random

import pytest

from scripts.starters.document_augmentation import augment_documents
from scripts.starters.examples import Edit, Example, build_examples
from scripts.starters.passage_augmentation import augment_passages, mix_languages
from spacy_xmrc.data.formats.marked_documents import read_marked_documents
from spacy_xmrc.records import Answer, Item, Passage, Question

from ..conftest import ROOT


def build_example(text, question, answer):
    start = text.index(answer)
    return Example(text, question, (Answer(answer, start, start + len(answer)),))


def normalize(text):
    return "".join(text.upper().lower().split())


def test_edits_beside_and_inside_an_answer_keep_its_offsets():
    example = build_example("To:\t\tRua Nova 4\n  Porto\nEnd", "Address", "Rua Nova 4\n  Porto")
    flat = example.flatten_layout()
    assert flat == build_example("To: Rua Nova 4 Porto End", "Address", "Rua Nova 4 Porto")
    edited = flat.apply_edits([Edit(0, 4, "<"), Edit(20, 20, ">")])
    assert edited == build_example("<Rua Nova 4 Porto> End", "Address", "Rua Nova 4 Porto")


def test_passage_variants_keep_the_answer_or_lose_every_mention_of_it():
    filler = "The harbour was quiet that year, and few ships came in. Nobody minded."
    examples = [
        build_example(f"{filler} Berth {n} went to Owner{n}x. It rained.", f"q{n}", f"Owner{n}x")
        for n in range(400)
    ]
    variants = list(augment_passages(examples, Random(0)))
    for variant in variants:
        expected = f"Owner{variant.question[1:]}x"
        assert [variant.text[a.start_char : a.end_char] for a in variant.answers] == (
            [expected] if expected in variant.text else []
        )
    assert sum(bool(variant.answers) for variant in variants) == len(examples)
    assert 0.15 < len(variants) / len(examples) - 1 < 0.27
    assert any(variant.answers and "\n\n" in variant.text for variant in variants)


def test_mixed_questions_take_the_answer_from_the_passage_that_is_shown():
    english = build_example("It is in Rome.", "Where?", "Rome")
    item = Item(Question("Dove?", "1"), (Answer("Roma", 4, 8),))
    translated = [Passage("È a Roma.", (item,))] * 100
    (italian,) = build_examples(translated[:1])
    assert set(mix_languages(translated, {"1": english}, Random(0))) == {
        italian,
        italian._replace(question="Where?"),
        english._replace(question="Dove?"),
    }


def test_document_variants_keep_every_mention_and_are_flattened_at_the_stated_rate():
    has_line_breaks, removed_count = [], 0
    for document in read_marked_documents(ROOT / "assets/documents/dev"):
        for index, field in enumerate(document.fields):
            values = [normalize(mention.text) for mention in field.mentions]
            single_field = document._replace(fields=(field,))
            first, second, *removed = augment_documents(
                [single_field], Random(document.id + str(index))
            )
            for example in (first, second):
                slices = [example.text[a.start_char : a.end_char] for a in example.answers]
                assert list(map(normalize, slices)) == values
                if document.text.count("\n") > 4:
                    has_line_breaks.append("\n" in example.text)
            for example in removed:
                assert example.answers == ()
                assert not any(mention.text in example.text for mention in field.mentions)
                removed_count += 1
    assert sum(has_line_breaks) / len(has_line_breaks) == pytest.approx(0.7, abs=0.04)
    assert removed_count > 100
