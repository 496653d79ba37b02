"""Tiny stand-ins for the public data sets, in the formats in which they are published."""

import gzip
import json
import zipfile

from scripts.starters.sources import DOWNLOADS

from ..tiny import generate_squad

SQUAD2_ARTICLE_COUNT = 22


def build_document(lang, number):
    return f"""=== {lang} note
Note {number} in {lang}. It is calm. It rains. It is late. It is calm. It rains. It is late.
Winner:  [[NAME|Ana]]
Cities:\t[[CITIES|Oslo]], [[CITIES|Lima]]
---
NAME: Who won here {number}? | Winner {number} | Who won {number}?
*CITIES: Where is it? | Cities | Which cities?
-: Who lost? | Loser | Who has lost?
"""


def list_paragraphs(articles):
    return [paragraph for article in articles for paragraph in article["paragraphs"]]


def build_squad2():
    articles = generate_squad(SQUAD2_ARTICLE_COUNT, seed=1000)["data"]
    for number, paragraph in enumerate(list_paragraphs(articles)):
        unanswerable = {"id": f"none-{number}", "question": "Who lost?", "is_impossible": True}
        paragraph["qas"].append(unanswerable | {"answers": []})
    return articles


def translate_articles(articles):
    for paragraph in list_paragraphs(articles):
        paragraph["context"] += " translated"
        for qa in paragraph["qas"]:
            qa["question"] = f"translated {qa['id']}"
    return articles


def build_tydiqa():
    articles = generate_squad(4, seed=2000)["data"]
    languages = ("english", "indonesian", "swahili", "korean")
    for language, paragraph in zip(languages, list_paragraphs(articles), strict=True):
        paragraph["context"] += f" {language}"
        for qa in paragraph["qas"]:
            qa["id"] = f"{language}--{qa['id']}"
    return articles


def build_flat_record(path, context, question, text, start):
    span = {"start": start, "end": start + len(text)}
    if "qed" in path:
        parts = [span | {"string": text}, {"start": 0, "end": 1, "string": context[0]}]
        return {
            "title_text": "T",
            "paragraph_text": context,
            "question_text": question,
            "original_nq_answers": [parts[::-1], parts[:1]],
            "annotation": {"explanation_type": "single_sentence"},
        }
    record = {"context": context, "question": question}
    if "swequad" in path:
        distractor = {"start": 0, "end": 1, "text": context[0], "type": "Distractor"}
        return record | {"choices": [distractor, span | {"text": text, "type": "Correct answer"}]}
    return record | {"id": "repeated", "answers": {"text": [text], "answer_start": [start]}}


def build_download(path, seed):
    if "tydiqa" in path:
        return build_tydiqa()
    if path.endswith("dev-v2.0.json"):
        return build_squad2()
    if path.endswith("dev-v1.1.json"):
        return generate_squad(SQUAD2_ARTICLE_COUNT, seed=1000)["data"]
    if "-dev." in path and "squad" in path:
        return translate_articles(build_squad2())
    articles = generate_squad(2, seed)["data"]
    if not path.endswith(".jsonl") and "swequad" not in path:
        return articles
    return [
        build_flat_record(path, paragraph["context"], qa["question"], *qa["answers"][0].values())
        for paragraph in list_paragraphs(articles)
        for qa in paragraph["qas"]
    ]


def write_download(assets_directory, path, records):
    is_lines = path.endswith(".jsonl")
    text = "\n".join(map(json.dumps, records)) if is_lines else json.dumps({"data": records})
    archive_stem, _, member = path.partition(".zip/")
    file = assets_directory / (f"{archive_stem}.zip" if member else path)
    file.parent.mkdir(parents=True, exist_ok=True)
    if member:
        with zipfile.ZipFile(file, "a") as archive:
            archive.writestr(member, text)
    else:
        file.write_bytes(gzip.compress(text.encode()) if path.endswith(".gz") else text.encode())


def write_assets(assets_directory):
    paths = dict.fromkeys(path for download in DOWNLOADS.values() for path in download.paths)
    for seed, path in enumerate(paths):
        write_download(assets_directory, path, build_download(path, seed))
    for split, numbers in {"train": range(6), "dev": [100], "test": [200]}.items():
        directory = assets_directory / "documents" / split
        directory.mkdir(parents=True)
        text = "".join(build_document("en", number) for number in numbers)
        (directory / f"{split}.txt").write_text(text, encoding="utf-8")
    return assets_directory
