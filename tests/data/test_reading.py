import gzip
import json

import pytest
from spacy.tokens import DocBin

import spacy_xmrc
from spacy_xmrc import Answer, InputError, Question
from spacy_xmrc.data import limits
from spacy_xmrc.data.dataset import read_dataset
from spacy_xmrc.data.parsing.validation_report import ValidationIssue
from spacy_xmrc.data.summary import get_label_state
from spacy_xmrc.records import Item, Passage, iter_items

from .format_samples import dump_json_lines, read_content

TEXT = "Zoë won, in Oslo."
CLEAN = [Passage(TEXT, (Item(Question("Where?", "7"), (Answer("Oslo", 12, 16),)),))]
ROW = {"id": 7, "context": TEXT, "question": "Where?", "answer": "Oslo", "answer_start": 12}
QUESTION = {"id": 7, "context": TEXT, "question": "Where?"}
SPAN = {"start": 12, "end": 16, "text": "Oslo", "labels": ["Answer"]}
HEADER = "id,context,question,answer,answer_start\n"
CSV = f'{HEADER}7,"{TEXT}",Where?,Oslo,12\n'
PACKED = f'id,context,question,answers\n7,"{TEXT}",Where?,'


def build_task(*results, **data):
    annotation = {"result": [{"from_name": name, "value": value} for name, value in results]}
    return [{"data": QUESTION | data, "annotations": [annotation]}]


def build_mrqa_record(spans):
    return QUESTION | {"answers": ["Oslo"], "detected_answers": spans}


FILE_VARIANTS = [
    ("json-min.json", [QUESTION | {"label": [SPAN]}]),
    ("with-comment.json", build_task(("answer", SPAN), ("comment", {"text": ["Zoë"]}))),
    ("reviewed.json", build_task(("ok", {"choices": ["Correct"]}), answer="Oslo")),
    ("prodigy-typed.jsonl", QUESTION | {"user_input": "Oslo", "answer": "accept", "_task_hash": 1}),
    ("other-spans.jsonl", ROW | {"spans": []}),
    ("mrqa-shifted.jsonl", build_mrqa_record([{"text": "Oslo", "char_spans": [[13, 16]]}])),
    ("mrqa-none.jsonl", build_mrqa_record([{"text": "Oslo", "char_spans": []}])),
    (
        "mrqa-hf.jsonl",
        build_mrqa_record({"text": ["oslo"], "char_spans": [{"start": [12], "end": [15]}]}),
    ),
    ("offsets-only.json", ROW | {"answer": "", "answer_end": 16}),
    ("passage-ids.json", ROW | {"id": "p1", "question_id": 7}),
    ("r.csv", CSV.replace("12\n", "NA\n")),
    ("bom.json", json.dumps(ROW).encode("utf-8-sig")),
    ("utf16.json", json.dumps([ROW], indent=2, ensure_ascii=False).encode("utf-16")),
    ("utf16-no-bom.jsonl", dump_json_lines([ROW]).encode("utf-16-le")),
    ("lines.json", "\r\n" + dump_json_lines([ROW, ROW]).replace("\n", "\r\n\r\n")),
    ("UPPER.JSON.GZ", gzip.compress(json.dumps(ROW).encode())),
    ("unzipped-by-a-browser.json.gz", ROW),
    ("types.json", ROW | {"id": 7.0, "answer_start": "12"}),
    ("pandas.json", {name: {"0": value} for name, value in ROW.items()}),
    (
        "cmrc.json",
        [
            {
                "context_text": TEXT,
                "qas": [{"query_id": 7, "query_text": "Where?", "answers": ["Oslo"]}],
            }
        ],
    ),
    ("bom.csv", CSV.encode("utf-8-sig")),
    ("CRLF.CSV", CSV.replace("\n", "\r\n")),
    ("mac.csv", CSV.replace("\n", "\r")),
    ("excel.txt", f"id\tcontext\tquestion\tanswer\r\n7\t{TEXT}\tWhere?\tOslo\r\n".encode("utf-16")),
    (
        "semicolons.csv",
        f"sep=;\nAnswer Start;QUESTION;Context ;ID;Answer;;\n12,00;Where?;{TEXT};7;Oslo;;\n",
    ),
    ("title.csv", f"My questions, 2027\n,,\n\n{CSV}\n,,,,\n{HEADER}"),
    ("typed.csv", f'id, context, question, answer\n7, "{TEXT}", Where?, Oslo'),
    ("flattened.csv", CSV.replace("answer,", "text,").replace("12\n", "12.0\n")),
    ("dict.csv", PACKED + "\"{'text': ['Oslo'], 'answer_start': [12]}\""),
    (
        "numpy.csv",
        PACKED + "\"{'text': array(['Oslo'], dtype=object), 'answer_start': array([12])}\"",
    ),
]


@pytest.mark.parametrize(
    ("name", "content"), FILE_VARIANTS, ids=[name for name, _ in FILE_VARIANTS]
)
def test_file_variant_parses_like_the_clean_file(tmp_path, name, content):
    assert read_content(tmp_path, name, content).passages == CLEAN


def test_other_encodings_require_the_encoding_option(tmp_path):
    with pytest.raises(InputError, match=r"not utf-8 text.*--encoding"):
        read_content(tmp_path, "a.csv", CSV.encode("cp1252"))
    assert read_dataset(tmp_path / "a.csv", encoding="cp1252").passages == CLEAN
    with pytest.raises(InputError, match="no text encoding called 'klingon'"):
        read_dataset(tmp_path / "a.csv", encoding="klingon")


def test_unquoted_tsv_keeps_its_quotes(tmp_path):
    (passage,) = read_content(
        tmp_path, "a.tsv", 'context\tquestion\n"Hi" said Bo.\tWho?\n'
    ).passages
    assert passage.text == '"Hi" said Bo.'
    paired = 'context\tquestion\n"Hi\tWho?\nA disk of 12"\tHow big?\n'
    passages = read_content(tmp_path, "a.tsv", paired).passages
    assert [passage.text for passage in passages] == ['"Hi', 'A disk of 12"']


def test_arrays_as_numpy_prints_them_give_each_answer(tmp_path):
    content = "context,question,answers,answer_start\nIn Oslo [3],Where?,['Oslo' 'In Oslo'],[3 0]\n"
    (item,) = iter_items(read_content(tmp_path, "a.csv", content).passages)
    assert item.answers == (Answer("Oslo", 3, 7), Answer("In Oslo", 0, 7))


def test_label_studios_escaped_line_break_is_no_loss(tmp_path):
    content = build_task(
        ("answer", {"start": 0, "end": 8, "text": "New\\nYork"}), context="New\nYork"
    )
    (item,) = iter_items(read_content(tmp_path, "a.json", content).passages)
    assert (item.answers, item.published) == ((Answer("New\nYork", 0, 8),), None)


def test_ids_that_shards_or_standard_questions_repeat_are_numbered(tmp_path):
    read_content(tmp_path, "a.json", [QUESTION, QUESTION | {"context": "Elsewhere."}])
    read_content(tmp_path, "b.json", QUESTION | {"question": "Wo?"})
    passages, report = read_dataset(tmp_path)
    assert [item.question.id for item in iter_items(passages)] == ["7", "7#2", "7#3"]
    assert report[ValidationIssue.RENAMED] == ["7#2", "7#3"]


INVALID_FILES = [
    ("a.json", '{\n"data": [,]}', "not valid JSON: expecting value at line 2, after"),
    ("a.jsonl", dump_json_lines([ROW]) + "{oops}\n", "at line 2"),
    ("a.json", "[" * 100_000, "nested too deeply"),
    ("a.json", [ROW, ROW | {"question": "Who?"}], "id '7' is used for two questions"),
    ("a.json", [ROW, ROW | {"answer": None, "is_impossible": True}], "both with an answer and"),
    ("a.json", [ROW | {"context": "Hi \ud83d"}], r"record 1 \(id 7\).*surrogate pair"),
    ("a.json", [ROW | {"answer_start": "twelve"}], r"\(id 7\).*should be a number, not 'twelve'"),
    ("a.json", [{"body": TEXT, "question": "Where?"}], "no 'context' among.*'body'"),
    ("a.json", [{"context": TEXT, "qestion": "Where?"}], "no 'question' among.*'qestion'"),
    ("a.json", [ROW | {"answer": [{"value": "Oslo"}]}], "an answer has no 'text'"),
    ("a.json.gz", gzip.compress(json.dumps(ROW).encode())[:-12], "truncated"),
    ("a.csv", "story,ask\nHi,Who?\n", "no row names the columns.*story,ask"),
    ("a.csv", CSV.replace('"', ""), "line 2 has more cells than the header"),
    ("a.csv", f'{HEADER}7,"Hi,Who?,,\n', "line 2 has an unmatched quote"),
    ("a.csv", f"{CSV}8,,Who?,,\n", "line 3.*passage is missing"),
    ("a.csv", "context,question,question\n", "two columns called 'question'"),
    ("a.csv", f"{HEADER}8,Bo lives\nin Rome.,Where?,Rome\n", "line 2.*no 'question'"),
    ("a.csv", "context,question,answer\nHi,Who?,{1: 2}\n", "an answer has no 'text'"),
    ("a.json", {"paragraph": 1, "text": TEXT, "question": "Where?"}, "passage is the number 1"),
    ("a.json", {"paragraphs": [{"context": TEXT, "questions": [ROW]}]}, "belong under 'qas'"),
    ("a.xlsx", b"PK", "Save the sheet as CSV"),
    ("a.parquet", b"PK", "not a Parquet file"),
    ("a.spacy", b"PK", "not a DocBin"),
]


@pytest.mark.parametrize(
    ("name", "content", "message"), INVALID_FILES, ids=[case[2] for case in INVALID_FILES]
)
def test_bad_file_gets_a_message_that_names_the_cause(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message):
        read_content(tmp_path, name, content)


ANSWERED = {"answers": [{"text": 1990, "answer_start": "3"}]}
EMPTY = {"answers": []}


@pytest.mark.parametrize(
    ("version", "qas", "states"),
    [
        ("2.0", [EMPTY, EMPTY, {}], ["unlabelled"] * 3),
        ("2.0", [ANSWERED, EMPTY, {}], ["labelled", "unanswerable", "unlabelled"]),
        ("1.1", [ANSWERED, EMPTY], ["labelled", "unlabelled"]),
        ("2.0", [ANSWERED, EMPTY | {"is_impossible": False}], ["labelled", "unlabelled"]),
        (
            "2.0",
            [{"is_impossible": True, "plausible_answers": ANSWERED["answers"]}],
            ["unanswerable"],
        ),
        (
            "2.0",
            [{"answers": [{"text": "", "answer_start": -1}], "is_impossible": "TRUE"}],
            ["unanswerable"],
        ),
        (
            "2.0",
            [ANSWERED, {"answers": [{"text": "Bo", "answer_start": 0}]}],
            ["labelled", "unplaced"],
        ),
        (
            "2.0",
            [ANSWERED, {"answers": {"text": [], "answer_start": [3]}}],
            ["labelled", "unlabelled"],
        ),
        ("2.0", [], []),
    ],
)
def test_label_states_never_mix(tmp_path, version, qas, states):
    paragraph = {"context": "In 1990", "qas": [qa | {"question": "When?"} for qa in qas]}
    content = {"version": version, "data": [{"paragraphs": [paragraph]}]}
    (passage,) = read_content(tmp_path, "a.json", content).passages
    assert list(map(get_label_state, passage.items)) == states


def test_repairs_and_losses_are_named_and_gold_texts_stay_as_published(tmp_path):
    rows = [ROW | {"answer": " oslo"}, ROW | {"id": 8, "answer": "Rome"}]
    passages, report = read_content(tmp_path, "a.json", rows)
    assert (report[ValidationIssue.TEXT], report[ValidationIssue.ABSENT]) == (
        ["7"],
        ["8"],
    )
    assert [item.gold_texts for item in iter_items(passages)] == [(" oslo",), ("Rome",)]
    with pytest.warns(UserWarning, match=r"Lost 1: answer is not in the passage \(8\)"):
        (doc,) = spacy_xmrc.read(tmp_path / "a.json")
    assert doc._.answers == [[Answer("Oslo", 12, 16)], None]


def test_misspelt_answer_column_is_reported(tmp_path):
    report = read_content(
        tmp_path, "a.csv", "context,question,anwser\nHi,Who?,Hi\n"
    ).validation_report
    assert report[ValidationIssue.UNUSED_FIELD] == ["anwser"]
    report = read_content(tmp_path, "a.json", QUESTION | {"anwser": "Oslo"}).validation_report
    assert report[ValidationIssue.UNUSED_FIELD] == ["anwser"]


def test_shard_directory_reads_in_order_with_distinct_ids(tmp_path):
    for number in (10, 2):
        (tmp_path / f"part-{number}.csv").write_text(f"context,question\nText {number},Who?\n")
    (tmp_path / "part-11.json").write_text(json.dumps(ROW | {"id": "q1"}))
    (tmp_path / "README.md").write_text("About")
    (tmp_path / "._part-2.csv").write_bytes(b"\x00\x05")
    passages, report = read_dataset(tmp_path)
    assert [passage.text for passage in passages] == ["Text 2", "Text 10", TEXT]
    assert [item.question.id for item in iter_items(passages)] == ["q1+", "q2", "q1"]
    assert report[ValidationIssue.UNUSED_FILE] == ["README.md"]


@pytest.mark.parametrize(
    ("name", "extra", "options", "expected"),
    [
        ("a.json", {}, {}, (None, None)),
        ("a.json", {}, {"lang": "ja"}, ("ja", "ja")),
        ("a.json", {}, {"lang": "ja", "question_lang": "en"}, ("ja", "en")),
        ("a.json", {"language": "sv", "question_lang": "en"}, {"lang": "no"}, ("no", "en")),
        ("a.json", {"id": "swahili--42-1"}, {}, ("sw", "sw")),
        ("dev-context-de-question-vi.json", {}, {}, ("de", "vi")),
        ("xquad.th.json", {}, {}, ("th", "th")),
    ],
)
def test_questions_carry_their_own_language(tmp_path, name, extra, options, expected):
    (passage,) = read_content(tmp_path, name, ROW | extra, **options).passages
    assert (passage.lang, passage.items[0].question.lang) == expected


def test_docbin_without_user_data_is_rejected(tmp_path):
    (tmp_path / "a.csv").write_text(CSV, encoding="utf-8")
    DocBin(docs=spacy_xmrc.read(tmp_path / "a.csv")).to_disk(tmp_path / "a.spacy")
    with pytest.raises(InputError, match="store_user_data=True"):
        read_dataset(tmp_path / "a.spacy")


@pytest.mark.parametrize(
    ("limit", "name", "message"),
    [
        ("MAX_FILE_BYTES", "a.json", "limit for one file"),
        ("MAX_FILE_BYTES", "a.json.gz", "limit for one file"),
        ("MAX_PASSAGE_CHARS", "a.json", "7: the passage has 5,000 characters"),
        ("MAX_QUESTION_CHARS", "a.json", "7: the question has 3,000 characters"),
    ],
)
def test_input_over_a_size_limit_is_rejected(tmp_path, monkeypatch, limit, name, message):
    content = json.dumps(ROW | {"context": "a" * 5000, "question": "b" * 3000}).encode()
    content = gzip.compress(content) if name.endswith("gz") else content
    assert read_content(tmp_path, name, content).passages
    monkeypatch.setattr(limits, limit, 1000)
    with pytest.raises(InputError, match=message):
        read_content(tmp_path, name, content)
