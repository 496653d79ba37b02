import json
import os
import pickle
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import spacy
import torch

import spacy_xmrc
from spacy_xmrc import InputError, Question
from spacy_xmrc.data.dataset import read_dataset
from spacy_xmrc.reader.answerability_head import add_head, has_head
from spacy_xmrc.records import Item, Passage, iter_items

from ..conftest import FAST_TRAINING_OPTIONS, run_spacy, run_xmrc
from ..tiny import get_reader, load_tiny, read_json, read_weights
from . import toy

TEXT = "Es ist calm. Kimli gewann. Es ist in Osloburg."


def load_translating_pipeline(model, **settings):
    return load_tiny(
        model, translation={"translator": toy.TOY_TRANSLATOR, "lang": "de", **settings}
    )


@pytest.fixture
def evaluate_f1(tmp_path, foreign_files):
    def evaluate(model, *options):
        run_xmrc("evaluate", model, foreign_files["dev"], "--output", tmp_path / "m.json", *options)
        return read_json(tmp_path / "m.json")["f1"]

    return evaluate


@pytest.mark.parametrize("options", [[], ["--raw"], ["--translation.method", "simple_match"]])
def test_english_reader_answers_another_language_through_a_translator(
    trained_model, evaluate_f1, options
):
    assert (
        evaluate_f1(trained_model, "--translator", toy.TOY_TRANSLATOR, *options)
        > 90
        > 50
        > evaluate_f1(trained_model)
    )


def test_an_app_needs_only_a_translator_and_the_pipelines_language(trained_model):
    nlp = spacy.blank("de")
    model = {"name": str(trained_model), "translation": {"translator": toy.TOY_TRANSLATOR}}
    nlp.add_pipe("xmrc_qa", config={"model": model, "top_k": 5})
    doc = nlp.make_doc(TEXT)
    doc._.questions = ["Wer gewann?", Question("Where is it?", lang="en"), ""]
    who, where, blank = nlp(doc)._.answers
    assert (who[0].text, where[0].text, blank) == ("Kimli", "Osloburg", [])
    assert all(TEXT[a.start_char : a.end_char] == a.text for a in who + where)
    assert len({answer[:3] for answer in who}) == len(who)
    assert spacy_xmrc.ask(nlp, "Wer gewann?", " \n") == []


def test_sentence_match_finds_the_repeat_that_the_reader_meant(trained_model):
    text = "Es ist Kimli. Es ist calm. Kimli gewann."
    english = "It is Kim. It is calm. Kim won."
    predictions = spacy_xmrc.ask(load_tiny(trained_model), "Who won?", english, top_k=50)
    assert {a.start_char for a in predictions if a.text == "Kim"} == {6, 23}
    for method, starts in {"sentence_match": {7, 27}, "simple_match": {7}}.items():
        actual = spacy_xmrc.ask(
            load_translating_pipeline(trained_model, method=method), "Wer gewann?", text, top_k=50
        )
        assert {a.start_char for a in actual if a.text == "Kimli"} == starts


def test_word_alignment_needs_no_translation_of_the_answer(trained_model):
    nlp = load_translating_pipeline(trained_model, method="word_align")
    assert spacy_xmrc.ask(nlp, "Wo ist es?", "Bo gewann. Es ist in Oslo.")[0][:3] == (
        "Oslo",
        21,
        25,
    )
    assert "Oslo" not in toy.calls


def test_answerability_head_leaves_the_middle_layers_to_the_word_aligner(trained_model):
    reader = get_reader(load_tiny(trained_model))
    add_head(reader.encoder.network)
    network = reader.get_checkpoint().network
    assert has_head(network)
    output = network.base_model(input_ids=torch.tensor([[2, 9, 3]]), output_hidden_states=True)
    assert len(output.hidden_states) == network.config.num_hidden_layers + 1


def test_nothing_is_translated_twice_even_by_another_pipeline(trained_model):
    for _ in range(2):
        spacy_xmrc.ask(load_translating_pipeline(trained_model), "Wer gewann?", f"{TEXT} {TEXT}")
    sentences = ["Es ist calm.", "Kimli gewann.", "Es ist in Osloburg."]
    assert sorted(toy.calls) == sorted([*sentences, "Wer gewann?", "Kim"])
    cache = Path(os.environ["XDG_CACHE_HOME"], "spacy-xmrc/translations.sqlite")
    assert cache.stat().st_mode & 0o077 == 0
    spacy_xmrc.ask(load_translating_pipeline(trained_model, mute=["zzz"]), "Wer gewann?", TEXT)
    assert len(toy.calls) == 10


def test_cache_can_be_off_and_a_damaged_one_is_ignored(trained_model, tmp_path):
    spacy_xmrc.ask(load_translating_pipeline(trained_model, cache=False), "Wer gewann?", TEXT)
    assert not list(Path(os.environ["XDG_CACHE_HOME"]).iterdir())
    (notes := tmp_path / "notes").write_text("not a database, and long enough to tell")
    with pytest.warns(UserWarning, match="without the cache"):
        (answer,) = spacy_xmrc.ask(
            load_translating_pipeline(trained_model, cache=str(notes)), "Wer gewann?", TEXT
        )
    assert answer.text == "Kimli"
    assert notes.read_text().startswith("not a database")


@pytest.mark.parametrize("mute", ["calm", "Wer"])
def test_empty_translation_is_counted_and_the_text_is_read_as_it_is(trained_model, mute):
    question = Question("Wer gewann?", "q7")
    with pytest.warns(UserWarning, match=r"Read 1 question untranslated .* empty: q7"):
        actual = spacy_xmrc.ask(
            load_translating_pipeline(trained_model, mute=[mute]), question, TEXT
        )
    assert actual == spacy_xmrc.ask(load_tiny(trained_model), question, TEXT)


def test_answer_without_a_match_falls_back_to_the_original_text(trained_model, tmp_path):
    rows = ["source,target", "Who won?,谁?", "Kim won.,她住在北京。", "Kim,金"]
    (pairs := tmp_path / "pairs.csv").write_text("\n".join(rows), encoding="utf-8")
    with pytest.warns(UserWarning, match="no span of the passage matches the answer"):
        actual = spacy_xmrc.ask(
            load_translating_pipeline(trained_model, translator=str(pairs)), "谁?", "她住在北京。"
        )
    assert actual == spacy_xmrc.ask(load_tiny(trained_model), "谁?", "她住在北京。")


@pytest.mark.parametrize("columns", [("source", "target"), ("Target", "Source")])
def test_file_of_pairs_translates_either_way_and_names_what_it_lacks(
    trained_model, tmp_path, columns
):
    english = ["It is calm.", "Kim won.", "It is in Oslo.", "Who won?", "Kim"]
    lines = (
        json.dumps(dict(zip(columns, (t, toy.replace_words(t)), strict=True))) for t in english
    )
    (pairs := tmp_path / "pairs.jsonl").write_text("\n".join(lines))
    nlp = load_translating_pipeline(trained_model, translator=str(pairs))
    assert spacy_xmrc.ask(nlp, "Wer gewann?", TEXT)[0].text == "Kimli"
    with pytest.raises(InputError, match=r"Question q7: .* nor the text 'Wo ist es\?'"):
        spacy_xmrc.ask(nlp, Question("Wo ist es?", "q7"), TEXT)


def test_parallel_data_is_matched_by_id_and_its_answers_are_never_read(
    trained_model, data_files, foreign_files, evaluate_f1, tmp_path
):
    run_xmrc("convert", data_files["dev"], tmp_path / "bare.json", "--unlabelled")
    assert evaluate_f1(trained_model, "--translator", data_files["dev"]) == evaluate_f1(
        trained_model, "--translator", tmp_path / "bare.json"
    )
    rest = ("--translation.rest", toy.TOY_TRANSLATOR)
    assert evaluate_f1(trained_model, "--translator", data_files["dev"], *rest) > 90
    assert set(toy.calls) <= set(toy.WORDS)
    output = run_xmrc(
        "evaluate",
        trained_model,
        foreign_files["dev"],
        "--translator",
        data_files["pool"],
        fails=True,
    )
    assert "Question 2-0-0: the translations have neither that question" in output


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--translator", "absent.csv"], "There is no file absent.csv"),
        (["--translator", "./no/such/model"], "Can't load the translator"),
        (["--translation.method", "dual"], "Name a translator"),
        (
            ["--translator", toy.TOY_TRANSLATOR, "--translation.method", "best"],
            "translation.method",
        ),
        (["--translator", toy.TOY_TRANSLATOR, "--translation.methd", "dual"], "'methd'"),
        (
            ["--translator", toy.TOY_TRANSLATOR, "--translation.method", "aligner"],
            "gold answers first",
        ),
        (["--raw"], "--raw is for back-translation"),
    ],
)
def test_bad_settings_get_a_message(trained_model, foreign_files, options, message):
    assert message in run_xmrc(
        "evaluate", trained_model, foreign_files["dev"], *options, fails=True
    )


def test_translate_writes_true_spans_and_counts_what_it_loses(data_files, foreign_files, tmp_path):
    def translate(*options):
        output = run_xmrc("translate", foreign_files["dev"], tmp_path / "en.json", *options)
        passages = read_dataset(tmp_path / "en.json", lang="en").passages
        assert all(item.translation_of for item in iter_items(passages))
        return output, [
            p._replace(items=tuple(item._replace(translation_of=None) for item in p.items))
            for p in passages
        ]

    english = read_dataset(data_files["dev"], lang="en").passages
    assert translate("--translator", toy.TOY_TRANSLATOR)[1] == english
    assert translate("--translator", data_files["dev"])[1] == english
    calm_count = sum(len(passage.items) for passage in english if "calm" in passage.text)
    output, kept = translate("--translator", toy.TOY_TRANSLATOR, "--translation.mute", '["calm"]')
    assert f"Left out {calm_count} questions" in output
    assert kept == [passage for passage in english if "calm" not in passage.text]


@pytest.mark.parametrize("suffix", [".csv", ".json", ".spacy"])
def test_questions_with_no_ids_are_never_matched_by_their_index(trained_model, tmp_path, suffix):
    def write_table(name, text):
        (path := tmp_path / f"{name}.csv").write_text(f"context,question\n{text},Wer gewann?")
        if suffix != ".csv":  # which gives each file's question the id q1
            run_xmrc("convert", path, path.with_suffix(suffix))
        return path.with_suffix(suffix)

    def predict(data, translator, *options, **checks):
        return run_xmrc(
            "predict", trained_model, data, out, "--translator", translator, *options, **checks
        )

    ours, other, out = (
        write_table("a", TEXT),
        write_table("b", "Boli gewann."),
        tmp_path / "out.json",
    )
    english = tmp_path / ("en.spacy" if suffix == ".spacy" else "en.json")
    run_xmrc("translate", ours, english, "--translator", toy.TOY_TRANSLATOR, "--lang", "de")
    predict(ours, english, "--translation.rest", toy.TOY_TRANSLATOR, "--lang", "de")
    assert read_json(out) == {"q1": "Kimli"}
    assert "neither that question" in predict(other, english, fails=True)
    assert "has no ids" in predict(ours, tmp_path / "b.csv", fails=True)


def test_whole_sentences_are_translated_despite_ordinals_wrapping_and_english_titles(trained_model):
    spacy_xmrc.ask(
        load_translating_pipeline(trained_model),
        "Wer?",
        "Am 3. Mai las\r\nsie The Times. Kimli gewann.",
    )
    assert {"Am 3. Mai las sie The Times.", "Kimli gewann."} < set(toy.calls)


def test_saved_translator_can_be_replaced_by_one_with_other_options(
    trained_model, data_files, evaluate_f1, tmp_path
):
    load_translating_pipeline(
        trained_model, translator=str(data_files["pool"]), rest=toy.TOY_TRANSLATOR
    ).to_disk(tmp_path / "saved")
    assert evaluate_f1(tmp_path / "saved", "--translator", toy.TOY_TRANSLATOR) > 90


def test_translate_leaves_an_answer_that_it_cannot_project_unlabelled(tmp_path):
    (data := tmp_path / "zh.csv").write_text(
        "id,context,question,answer\nq7,她住。,谁?,她", "utf-8"
    )
    (pairs := tmp_path / "p.tsv").write_text(
        "source\ttarget\n她住。\tBo won.\n谁?\tWho?\n她\tshe", "utf-8"
    )
    output = run_xmrc("translate", data, tmp_path / "en.json", "--translator", pairs)
    assert "Could not place the answers of 1 question" in output
    (item,) = iter_items(read_dataset(tmp_path / "en.json").passages)
    assert (item.question.text, item.answers) == ("Who?", None)


@pytest.mark.parametrize("config", ["aligner", "verifier", "dual"])
def test_each_system_learns_and_is_saved_whole(
    trained_model, foreign_files, evaluate_f1, tmp_path, config
):
    start = shutil.copytree(trained_model, tmp_path / "start")
    options = (
        "--translator",
        toy.TOY_TRANSLATOR,
        "--training.max_epochs",
        8,
        "--xmrc.batch_size",
        16,
    )
    free = ("--components.xmrc_qa.model.freeze_embeddings", "false")
    room = ("--components.xmrc_qa.model.max_question", 24)
    data = ("--train", foreign_files["train"], "--from", start, "--lang", "de")
    run_xmrc(
        "train",
        tmp_path / "run",
        "--config",
        config,
        *data,
        *options,
        *free,
        *room,
        *FAST_TRAINING_OPTIONS,
    )
    shutil.rmtree(start)
    model = tmp_path / "run/model-best"
    assert evaluate_f1(model) > 85
    nlp = spacy.load(model)
    answers = spacy_xmrc.ask(nlp, "Wer gewann?", TEXT, top_k=3)
    by_name = spacy.blank("xx")
    by_name.add_pipe("xmrc_qa", config={"model": {"name": str(model), "precision": "fp32"}})
    for copy in (pickle.loads(pickle.dumps(nlp)), by_name):
        assert spacy_xmrc.ask(copy, "Wer gewann?", TEXT, top_k=3) == answers
    assert "can't be exported" in run_xmrc("export", model, tmp_path / "onnx", fails=True)


@pytest.mark.parametrize(("method", "read"), [("aligner", "Kimli"), ("verifier", "Kimli # Wer?")])
def test_aligner_and_verifier_read_the_back_translated_answer(trained_model, method, read):
    reader = get_reader(load_translating_pipeline(trained_model, method=method))
    english = get_reader(load_tiny(trained_model))
    doc = Passage(TEXT, (Item(Question("Wer?")),))
    ((window, *_),) = reader.build_windows([doc])
    assert window.question.tolist() == english.tokenizer.encode_ids([read])[0].tolist()


@pytest.mark.parametrize("config", ["default", "dual"])
def test_translating_reader_self_trains_on_whole_passages(
    trained_model, foreign_files, tmp_path, config, monkeypatch
):
    monkeypatch.delattr("spacy_xmrc.augmentation.crops.crop_passage")
    data = (
        "--target",
        foreign_files["pool"],
        "--from",
        trained_model,
        "--translator",
        toy.TOY_TRANSLATOR,
    )
    options = ("--config", config, "--rounds", 1, "--selftrain.select.threshold", 0.0)
    assert "Kept 60 of 60" in run_xmrc(
        "selftrain", tmp_path, *data, *options, "--dev", foreign_files["dev"]
    )
    assert read_weights(tmp_path / "round-1/model") != read_weights(tmp_path / "round-0/model")
    assert get_reader(spacy.load(tmp_path / "model-best")).metadata.translation


def test_baselines_differ_in_how_they_use_the_source(
    trained_model, data_files, foreign_files, tmp_path
):
    def train_epochs(config):
        data = (
            "--train",
            foreign_files["dev"],
            "--source",
            data_files["pool"],
            "--from",
            trained_model,
        )
        output = run_xmrc("train", tmp_path, *data, "--config", config, "--training.max_epochs", 1)
        return re.findall(r"((?:Source e|E)poch) 1: loss \S+ (\d+) windows", output)

    assert train_epochs("target-only") == [("Epoch", "40")]
    assert train_epochs("source-then-target") == [("Source epoch", "60"), ("Epoch", "40")]
    assert train_epochs("mixed") == [("Epoch", "100")]


def test_packaged_pipelines_answer_in_a_new_process(trained_model, tmp_path):
    english = ["It is calm.", "Kim won.", "It is in Oslo.", "Who won?", "Kim"]
    rows = ["source,target", *(f"{text},{toy.replace_words(text)}" for text in english)]
    (pairs := tmp_path / "pairs.csv").write_text("\n".join(rows))
    expected, directories = [], []
    for method in ("dual", "sentence_match"):
        nlp = load_translating_pipeline(trained_model, translator=str(pairs), method=method)
        if method == "dual":
            get_reader(nlp).encoder.network.bilingual.spans.reset_parameters()
        expected.append(list(spacy_xmrc.ask(nlp, "Wer gewann?", TEXT)[0]))
        nlp.to_disk(tmp_path / method)
        run_spacy("package", tmp_path / method, tmp_path, "--name", method, "--build", "none")
        directories.append(str(package := tmp_path / f"xx_{method}-0.0.0"))
        shutil.copy(package / "meta.json", package / f"xx_{method}")  # as its setup.py does
    code = (
        "import json, spacy_xmrc, xx_dual, xx_sentence_match\n"
        "for package in (xx_dual, xx_sentence_match):\n"
        f"    print(json.dumps(spacy_xmrc.ask(package.load(), 'Wer gewann?', {TEXT!r})[0]))"
    )
    env = os.environ | {"PYTHONPATH": os.pathsep.join(directories), "HF_HUB_OFFLINE": "1"}
    result = subprocess.run([sys.executable, "-c", code], env=env, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert list(map(json.loads, result.stdout.splitlines())) == [pytest.approx(e) for e in expected]
