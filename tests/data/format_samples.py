"""One data set written in every format that we read, as its makers write it."""

import csv
import io
import json

import pyarrow
import pyarrow.parquet

from spacy_xmrc.data.dataset import read_dataset


def dump_json(value):
    return json.dumps(value, ensure_ascii=False)


def dump_json_lines(records):
    return "".join(f"{dump_json(record)}\n" for record in records)


def list_pairs(passages):
    return [(passage.text, item) for passage in passages for item in passage.items]


def build_squad_question(item):
    qa = {"id": item.question.id, "question": item.question.text}
    if item.answers is not None:
        qa["answers"] = [{"text": a.text, "answer_start": a.start_char} for a in item.answers]
        qa["is_impossible"] = not item.answers
    return qa


def build_articles(passages):
    return [
        {
            "paragraphs": [
                {"context": p.text, "qas": [build_squad_question(item) for item in p.items]}
            ]
        }
        for p in passages
    ]


def build_hf_rows(passages):
    return [
        {
            "id": item.question.id,
            "context": text,
            "question": item.question.text,
            "answers": None
            if item.answers is None
            else {
                "text": [answer.text for answer in item.answers],
                "answer_start": [answer.start_char for answer in item.answers],
            },
            "is_impossible": item.answers == (),
        }
        for text, item in list_pairs(passages)
    ]


def build_hf_columns(passages):
    rows = build_hf_rows(passages)
    return dump_json({name: [row[name] for row in rows] for name in rows[0]})


def dump_parquet(passages):
    buffer = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(build_hf_rows(passages)), buffer)
    return buffer.getvalue()


def dump_table(passages, delimiter=","):
    """A row for each answer."""
    buffer = io.StringIO()
    writer = csv.writer(buffer, delimiter=delimiter)
    writer.writerow(["id", "context", "question", "answer", "answer_start", "is_impossible"])
    for text, item in list_pairs(passages):
        for answer in item.answers or [("", "")]:
            writer.writerow(
                [item.question.id, text, item.question.text, *answer[:2], item.answers == ()]
            )
    return buffer.getvalue()


def build_mrqa_records(passages):
    def build_question(item):
        record = {"qid": item.question.id, "question": item.question.text}
        if item.answers is not None:
            record["answers"] = [answer.text for answer in item.answers]
            record["is_impossible"] = not item.answers
            record["detected_answers"] = [
                {"text": a.text, "char_spans": [[a.start_char, a.end_char - 1]]}
                for a in item.answers
            ]
        return record

    paragraphs = [{"context": p.text, "qas": list(map(build_question, p.items))} for p in passages]
    return dump_json_lines([{"header": {"dataset": "Tiny"}}, *paragraphs])


def build_label_studio_tasks(passages):
    def build_annotations(item):
        values = [
            {"start": a.start_char, "end": a.end_char, "text": a.text} for a in item.answers or ()
        ]
        return [] if item.answers is None else [{"result": [{"value": value} for value in values]}]

    return dump_json(
        [
            {
                "id": item.question.id,
                "data": {"text": text, "question": item.question.text},
                "annotations": build_annotations(item),
                "predictions": [{"result": [{"value": {"start": 0, "end": 1}}]}],
            }
            for text, item in list_pairs(passages)
        ]
    )


def build_prodigy_tasks(passages):
    return dump_json_lines(
        {
            "text": text,
            "meta": {"question": item.question.text, "id": item.question.id},
            "spans": [{"start": a.start_char, "end": a.end_char} for a in item.answers or ()],
            "_task_hash": 1,
            "answer": "ignore" if item.answers is None else "accept",
        }
        for text, item in list_pairs(passages)
    )


FORMATS = {
    "squad.json": lambda passages: dump_json({"version": "v2.0", "data": build_articles(passages)}),
    "articles.jsonl": lambda passages: dump_json_lines(build_articles(passages)),
    "hf.jsonl": lambda passages: dump_json_lines(build_hf_rows(passages)),
    "hf-array.json": lambda passages: json.dumps(build_hf_rows(passages), indent=1),
    "hf-envelope.json": lambda passages: dump_json({"data": build_hf_rows(passages)}),
    "hf-columns.json": build_hf_columns,
    "hf.parquet": dump_parquet,
    "table.csv": dump_table,
    "table.tsv": lambda passages: dump_table(passages, "\t"),
    "mrqa.jsonl": build_mrqa_records,
    "label-studio.json": build_label_studio_tasks,
    "prodigy.jsonl": build_prodigy_tasks,
}


def encode_content(content):
    return content if isinstance(content, bytes) else content.encode()


def read_content(directory, name, content, **options):
    """Read text, bytes or a JSON value from a file of that name."""
    path = directory / name
    path.write_bytes(
        encode_content(content if isinstance(content, str | bytes) else json.dumps(content))
    )
    return read_dataset(path, **options)
