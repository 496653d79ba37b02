import gzip
import json
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spacy_xmrc import Answer, InputError, Question
from spacy_xmrc.data.dataset import read_dataset
from spacy_xmrc.data.formats.writers import OUTPUT_SUFFIXES, write_passages
from spacy_xmrc.records import Item, Passage

from .format_samples import FORMATS, encode_content, read_content

SPECIAL_STRINGS = [*"Bo é北서ก😀,;\t\"'\\ \n\r\u2028\u0301\ufeff[{=", "\r\n", "1990", "null"]
TEXTS = (
    st.lists(st.sampled_from(SPECIAL_STRINGS), min_size=1, max_size=12)
    .map("".join)
    .filter(str.strip)
)
FIXED_PASSAGE = Passage(
    "Bo won in Oslo.",
    (
        Item(Question("Who won?", "a"), (Answer("Bo", 0, 2),)),
        Item(Question("Who lost?", "b"), ()),
        Item(Question("Where?", "c")),
    ),
)


@st.composite
def generate_datasets(draw):
    passages = [FIXED_PASSAGE]
    for text in draw(st.lists(TEXTS, max_size=3, unique=True)):
        bounds = st.lists(st.integers(0, len(text)), min_size=2, max_size=2, unique=True)
        answer = bounds.map(sorted).map(lambda span, text=text: Answer(text[slice(*span)], *span))
        answers = st.lists(answer, max_size=2, unique=True).map(
            lambda found: tuple(a for a in found if a.text.strip())
        )
        labels = draw(st.lists(st.none() | answers, min_size=1, max_size=3))
        items = (
            Item(Question(draw(TEXTS), f"{len(passages)}-{n}"), a) for n, a in enumerate(labels)
        )
        passages.append(Passage(text, tuple(items)))
    return passages


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    return tmp_path_factory.mktemp("round-trips")


@pytest.mark.parametrize("name", FORMATS)
@settings(max_examples=40)
@given(generate_datasets(), st.booleans())
def test_every_format_keeps_text_offsets_and_label_states(directory, name, passages, zipped):
    content = encode_content(FORMATS[name](passages))
    if zipped:
        name, content = f"{name}.gz", gzip.compress(content)
    assert read_content(directory, name, content).passages == passages


EDGE_CASE_PASSAGES = [
    Passage("No questions here.", (), "Alone", "en"),
    Passage(
        "Ana met Ana.",
        (
            Item(Question("Wer?", "guess", "de"), (Answer("Ana", 8, 11, 0.75),), answerability=0.9),
            Item(Question("Why?", "declined", "en"), (), answerability=0.1),
            Item(Question("Who?", "ambiguous", "en"), None, published=("Ana",)),
            Item(Question("Was?", "tagged", "en"), (), None, None, "negation", "guess", "0012e4"),
            Item(
                Question("Did?", "partly", "en"), (Answer("met", 4, 7),), published=(" met", "saw")
            ),
        ),
        'A "title"',
        "en",
    ),
]


@pytest.mark.parametrize("suffix", OUTPUT_SUFFIXES)
@settings(max_examples=15)
@given(generate_datasets())
def test_what_we_write_reads_back_unchanged(directory, suffix, passages):
    write_passages(passages + EDGE_CASE_PASSAGES, directory / f"out{suffix}")
    assert read_dataset(directory / f"out{suffix}").passages == passages + EDGE_CASE_PASSAGES


def check_result_or_message(directory, name, content):
    try:
        passages = read_content(directory, name, content).passages
    except InputError as error:
        assert name in str(error)  # noqa: PT017
        return
    for passage in passages:
        for answer in (answer for item in passage.items for answer in item.answers or ()):
            assert answer.start_char >= 0
            assert passage.text[answer.start_char : answer.end_char] == answer.text


@pytest.mark.parametrize("name", [*FORMATS, "docs.spacy", "squad.json.gz"])
def test_damaged_bytes_give_a_result_or_a_message(directory, name):
    if name in FORMATS:
        clean = encode_content(FORMATS[name]([FIXED_PASSAGE]))
    else:
        write_passages([FIXED_PASSAGE], directory / name)
        clean = (directory / name).read_bytes()
    rng = random.Random(0)
    for _ in range(300):
        start = rng.randrange(len(clean))
        end = rng.choice([start, start + 1, start + rng.randrange(20), len(clean)])
        patch = rng.choice([b"", b'"', b"\n", b",", b"-", b"\x00", b"\\ud83d", rng.randbytes(2)])
        check_result_or_message(directory, name, clean[:start] + patch + clean[end:])


def generate_mutations(value, new):
    """Copies of a JSON value with each part in turn replaced, or dropped."""
    yield new
    if isinstance(value, dict):
        for key, part in value.items():
            yield {other: kept for other, kept in value.items() if other != key}
            yield from (value | {key: changed} for changed in generate_mutations(part, new))
    elif isinstance(value, list):
        for index, part in enumerate(value):
            yield from (
                [*value[:index], c, *value[index + 1 :]] for c in generate_mutations(part, new)
            )


@pytest.mark.parametrize("name", [name for name in FORMATS if ".json" in name])
def test_values_of_the_wrong_type_give_a_result_or_a_message(directory, name):
    text = FORMATS[name]([FIXED_PASSAGE])
    clean = list(map(json.loads, text.splitlines())) if name.endswith("l") else json.loads(text)
    for new in (None, True, -1, 1.5, 10**30, float("nan"), "", "x", [], [[]], [7], {}, {"a": {}}):
        for changed in generate_mutations(clean, new):
            check_result_or_message(directory, name, json.dumps(changed))
