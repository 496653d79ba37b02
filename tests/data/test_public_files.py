import gzip
import json

import pytest

from spacy_xmrc.data.dataset import read_dataset
from spacy_xmrc.records import count_questions, iter_items

COUNTS = {
    "squad2/dev.sv.json.gz": 11156,
    "xquad/xquad.th.json.gz": 1190,
    "mlqa/context-zh-question-en.json.gz": 504,
    "drcd/dev.json.gz": 3524,
    "cmrc2018/dev.native.json.gz": 3219,
    "korquad/dev.json.gz": 5774,
    "jaquad/dev-part.json.gz": 2072,
    "piaf/piaf.json.gz": 3835,
    "formats/article-per-line.haystack-small.jsonl": 626,
    "formats/hf-flat.transformers-sample.json": 11,
    "formats/haystack-export.amqa-test.json": 299,
    "formats/hf-datasets.iapp-thai.jsonl.gz": 120,
    "formats/label-studio.template-example.json": 1,
}


@pytest.mark.parametrize(("name", "count"), COUNTS.items())
def test_every_question_is_read_with_its_gold(shared_directory, name, count):
    passages = read_dataset(shared_directory / "data" / name).passages
    assert count_questions(passages) == count
    assert all(item.gold_texts is not None for item in iter_items(passages))


def test_each_of_cmrcs_wrong_offsets_is_repaired_or_named(shared_directory):
    path = shared_directory / "data/cmrc2018/dev.json.gz"
    articles = json.loads(gzip.decompress(path.read_bytes()))["data"]
    qas = [(p["context"], qa) for a in articles for p in a["paragraphs"] for qa in p["qas"]]
    wrong = [
        qa["id"]
        for context, qa in qas
        for a in qa["answers"]
        if a["answer_start"] < 0 or not context.startswith(a["text"], a["answer_start"])
    ]
    passages, validation_report = read_dataset(path)
    assert len(wrong) == 200
    assert {
        name for found in validation_report.to_json().values() for name in found["records"]
    } == set(wrong)
    published = [{answer["text"] for answer in qa["answers"]} for _, qa in qas]
    assert [set(item.gold_texts) for item in iter_items(passages)] == published
