import multiprocessing
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import spacy
import torch
import transformers

import spacy_xmrc
from spacy_xmrc import Answer, Question
from spacy_xmrc.data.dataset import read_dataset
from spacy_xmrc.evaluation.agreement import compute_agreement
from spacy_xmrc.reader.batching import collate_windows
from spacy_xmrc.reader.runtimes import quantization
from spacy_xmrc.reader.runtimes.onnx_encoder import OnnxEncoder
from spacy_xmrc.reader.runtimes.onnx_export import convert_to_onnx
from spacy_xmrc.records import Item

from ..conftest import require_extra, run_xmrc
from ..tiny import get_reader, load_tiny, read_json

TEXT = "It rains. Bo won. It is in Oslo."


@pytest.fixture(scope="module")
def exported(trained_model, data_files, tmp_path_factory):
    require_extra("onnx")
    out = tmp_path_factory.mktemp("export") / "onnx"
    output = run_xmrc("export", trained_model, out, "--format", "onnx", "--data", data_files["dev"])
    assert "Agreement with the original: 100.0%" in output
    assert "F1 is 100.00" in output
    return out


@pytest.mark.parametrize(
    ("family", "weights", "tolerance"),
    [
        ("bert", "fp32", 1e-4),
        ("distilbert", "int8", 0.1),
        ("xlm-roberta", "int8", 0.1),
        ("deberta-v2", "int8", 0.1),
    ],
)
def test_graph_gives_the_networks_logits_at_other_lengths(
    get_checkpoint, data_files, family, weights, tolerance
):
    require_extra("onnx")
    reader = get_reader(load_tiny(get_checkpoint(family)))
    passages = read_dataset(data_files["dev"]).passages
    encoder = OnnxEncoder(convert_to_onnx(reader, passages[:5], weights=weights))
    others = [passages[9]._replace(text=text) for text in ("Bo", TEXT, TEXT * 20)]
    windows = [window for windows in reader.build_windows(others) for window in windows]
    batch = collate_windows(windows, reader.tokenizer, encoder.device)
    found, expected = (
        e.compute_logits(batch).mT[batch.attention_mask] for e in (encoder, reader.encoder)
    )
    assert expected.std() > 0.2
    torch.testing.assert_close(found, expected, atol=tolerance, rtol=0)


def test_int8_weights_cannot_overflow_a_cpu_without_vnni():
    torch.manual_seed(0)
    layer = quantization.Int8Linear(torch.nn.Linear(64, 500), torch.rand(64))
    pairs = layer.weight.int().view(32, 2, 500)
    assert 255 * max(pairs.sum(1).abs().max(), pairs.abs().max()) < 2**15


def test_exported_pipeline_is_an_ordinary_one(exported, tmp_path):
    nlp = spacy.load(exported)
    assert get_reader(nlp).encoder.describe_runtime().endswith("ONNX Runtime, int8")
    assert nlp.meta["requirements"] == ["onnxruntime"]
    (answer,) = spacy_xmrc.ask(nlp, "Who won?", TEXT)
    assert answer[:3] == ("Bo", 10, 12)
    nlp.to_disk(tmp_path)
    copies = spacy.load(tmp_path), spacy.load(exported).from_bytes(nlp.to_bytes())
    assert [spacy_xmrc.ask(copy, "Who won?", TEXT) for copy in copies] == [[answer]] * 2
    assert spacy_xmrc.ask(nlp, "Who won?", " ") == []


def test_batches_threads_and_forks_give_the_serial_results(exported, data_files, monkeypatch):
    nlp = spacy.load(exported)

    def docs():
        return spacy_xmrc.read(data_files["dev"], nlp)

    def answers(some):
        return [doc._.answers for doc in some]

    serial = [[spacy_xmrc.ask(nlp, q, doc) for q in doc._.questions] for doc in docs()]
    monkeypatch.setattr(spacy.language, "mp", multiprocessing.get_context("fork"))
    with ThreadPoolExecutor(8) as threads:
        variants = [
            nlp.pipe(docs()),
            threads.map(nlp, docs()),
            nlp.pipe(docs(), n_process=2, batch_size=4),
        ]
        for found in map(answers, variants):
            flat = [[entry[0] for doc in variant for entry in doc] for variant in (found, serial)]
            assert [a[:3] for a in flat[0]] == [a[:3] for a in flat[1]]
            assert [a.score for a in flat[0]] == pytest.approx([a.score for a in flat[1]], abs=1e-4)


def test_exported_reader_labels_but_does_not_train(exported, data_files, tmp_path):
    every = ["--selftrain.select.threshold", 0]
    output = run_xmrc("pseudo-label", exported, data_files["pool"], tmp_path / "l.spacy", *every)
    assert "Kept 60 of 60" in output
    for command in (
        ["train", tmp_path / "a", "--from", exported, "--train", data_files["dev"]],
        ["selftrain", tmp_path / "a", "--from", exported, "--target", data_files["dev"]],
        ["export", exported, tmp_path / "a"],
    ):
        assert "can only answer" in run_xmrc(*command, fails=True)
    assert not (tmp_path / "a").exists()


def test_export_that_answers_differently_leaves_the_earlier_one(
    trained_model, exported, data_files, tmp_path, monkeypatch
):
    out = shutil.copytree(exported, tmp_path / "out")
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    rows = quantization._quantize_rows
    monkeypatch.setattr(quantization, "_quantize_rows", lambda weight: rows(weight.roll(1, 0)))
    command = ["export", trained_model, out, "--data", data_files["dev"]]
    assert "agreement is below 95%" in run_xmrc(*command, fails=True)
    assert "loses more than 1 F1" in run_xmrc(*command, "--min-agreement", 0, fails=True)
    assert {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()} == before


def test_transformers_loads_its_format(trained_model, tmp_path):
    assert "English and Korean sample" in run_xmrc(
        "export", trained_model, tmp_path, "--format", "transformers"
    )
    model = transformers.AutoModelForQuestionAnswering.from_pretrained(tmp_path)
    inputs = transformers.AutoTokenizer.from_pretrained(tmp_path)(
        "Who won?", TEXT, return_tensors="pt"
    )
    assert inputs.tokens()[model(**inputs).start_logits.argmax()] == "Bo"
    assert read_json(tmp_path / "reader.json")["abstains"] is False


def test_export_replaces_no_trained_pipeline(trained_model, tmp_path, monkeypatch):
    assert "would overwrite" in run_xmrc("export", trained_model, trained_model, fails=True)
    other = shutil.copytree(trained_model, tmp_path / "other")
    assert "is the result of train" in run_xmrc("export", trained_model, other, fails=True)
    monkeypatch.chdir(tmp_path)
    assert "while you work in it" in run_xmrc("export", trained_model, ".", fails=True)


def test_whole_pipeline_is_exported_through_a_link(trained_model, data_files, tmp_path):
    require_extra("onnx")
    nlp = spacy.load(trained_model)
    nlp.add_pipe("sentencizer")
    fields = {"model": {"name": str(trained_model)}, "questions": {"WINNER": "Who won?"}}
    nlp.add_pipe("xmrc_qa", name="fields", config=fields)
    nlp.disable_pipe("fields")
    nlp.to_disk(tmp_path / "in")
    (tmp_path / "disk").mkdir()
    (tmp_path / "link").symlink_to(tmp_path / "disk")
    run_xmrc("export", tmp_path / "in", tmp_path / "link", "--data", data_files["dev"])
    assert len(list(tmp_path.glob("disk/*/reader/model.onnx"))) == 2
    nlp = spacy.load(tmp_path / "disk")
    nlp.enable_pipe("fields")
    doc = nlp(TEXT)
    assert ([span.text for span in doc.spans["fields"]], len(list(doc.sents))) == (["Bo"], 3)


def test_missing_extra_says_how_to_install_it(exported, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(spacy_xmrc.InputError, match="pip install onnxruntime"):
        spacy_xmrc.load(exported)


def test_agreement_weighs_overlap_by_the_originals_confidence():
    def item(*answer, answerability=1.0):
        return Item(Question("?"), (Answer(*answer),) if answer else (), answerability)

    original = [
        item("abcd", 0, 4, 0.9),
        item("ab", 0, 2, 0.1),
        item(answerability=0.2),
        item(answerability=0.4),
    ]
    copy = [item("cd", 2, 4), item("ab", 7, 9), item(), item("a", 0, 1)]
    assert compute_agreement(original, copy) == (4, 1, pytest.approx((0.9 * 2 / 3 + 0.8) / 2.4))
