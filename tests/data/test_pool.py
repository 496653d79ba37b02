import json
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spacy_xmrc import InputError
from spacy_xmrc.data.dataset import read_dataset
from spacy_xmrc.data.formats.docbin import read_docbin
from spacy_xmrc.data.formats.writers import write_passages
from spacy_xmrc.data.pool import open_pool
from spacy_xmrc.records import Answer, Item, Passage, Question

from ..tiny import generate_squad, write_json
from .test_round_trips import FIXED_PASSAGE, generate_datasets


def get_result_or_error(read, path):
    try:
        return read(path)
    except InputError as error:
        return str(error)


def read_as_pool(path):
    with open_pool(path) as pool:
        assert list(pool) == list(pool)
        return list(pool)


def read_in_memory(path):
    return [passage.remove_labels() for passage in read_dataset(path).passages]


@settings(max_examples=15)
@given(generate_datasets(), st.sampled_from([".json", ".jsonl.gz", ".spacy"]))
def test_equals_the_data_set_without_its_answers(tmp_path_factory, passages, suffix):
    path = tmp_path_factory.mktemp("pool") / f"data{suffix}"
    write_passages(passages, path)
    assert read_as_pool(path) == read_in_memory(path)


ROWS = st.fixed_dictionaries(
    {
        "context": st.sampled_from("ABC"),
        "question": st.sampled_from(["Who?", "Who?", "Why?", None]),
    },
    optional={"id": st.sampled_from(["1", "2", "3", "q1", "q2", "1#2", "thai-1"])},
)


@settings(max_examples=150)
@given(st.lists(st.lists(ROWS, min_size=1, max_size=6), min_size=1, max_size=3))
def test_scattered_rows_and_id_collisions_match_in_memory_reading(tmp_path_factory, shards):
    directory = tmp_path_factory.mktemp("shards")
    for number, rows in enumerate(shards):
        (directory / f"{number}.jsonl").write_text("\n".join(map(json.dumps, rows)))
    assert get_result_or_error(read_as_pool, directory) == get_result_or_error(
        read_in_memory, directory
    )


@pytest.mark.parametrize("suffix", [".json", ".spacy"])
def test_memory_does_not_grow_with_the_file(tmp_path, suffix):
    def measure_peak_memory(passage_count):
        passages = (
            Passage(
                "Bo won " + " ".join(str(n)),
                (Item(Question("Who?" * 2400, f"id{n}"), (Answer("Bo", 0, 2),)),),
                title=str(n),
            )
            for n in range(passage_count)
        )
        tracemalloc.start()
        write_passages(passages, tmp_path / f"data{suffix}")
        with open_pool(tmp_path / f"data{suffix}") as pool:
            assert sum(1 for _ in pool) == passage_count
        _, peak_bytes = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return peak_bytes

    # The added passages and their questions take 11 MB.
    assert -measure_peak_memory(400) + measure_peak_memory(1600) < 2_000_000


def test_truncated_docbin_is_rejected(tmp_path):
    write_passages([FIXED_PASSAGE], tmp_path / "whole.spacy")
    content = (tmp_path / "whole.spacy").read_bytes()
    for length in [*range(0, len(content), 37), len(content) - 1]:
        (tmp_path / "cut.spacy").write_bytes(content[:length])
        with pytest.raises(InputError, match="damaged"):
            list(read_docbin(tmp_path / "cut.spacy"))


def test_squad_1_file_reads_the_same_in_a_directory(tmp_path):
    data = generate_squad(2)
    data["data"][0]["paragraphs"][0]["qas"][0]["answers"] = []
    path = write_json(tmp_path / "a.json", data)
    assert read_dataset(tmp_path).passages == read_dataset(path).passages
    assert read_as_pool(tmp_path) == read_as_pool(path)
