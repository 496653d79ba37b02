import shutil
from pathlib import Path

import peft
import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file

import spacy_xmrc
from spacy_xmrc import InputError, ask

from ...tiny import get_reader, load_tiny, read_json, write_json

TEXT = "Bo won in Oslo. It rains."


def save_adapter(base, directory, **options):
    model = transformers.AutoModelForQuestionAnswering.from_pretrained(base)
    config = peft.LoraConfig(target_modules=["query", "dense"], init_lora_weights=False, **options)
    adapted = peft.get_peft_model(model, config)
    adapted.save_pretrained(directory)
    return adapted


def test_adapter_answers_like_its_merged_model(encoder_path, tmp_path):
    adapted = save_adapter(encoder_path, tmp_path / "adapter", task_type="QUESTION_ANS")
    shutil.copytree(encoder_path, tmp_path / "merged")
    adapted.merge_and_unload().save_pretrained(tmp_path / "merged")
    adapter, merged = (ask(load_tiny(tmp_path / n), "Who?", TEXT, 3) for n in ("adapter", "merged"))
    assert adapter == merged


def test_encoder_with_no_trained_head_refuses_even_after_saving(encoder_path, tmp_path):
    save_adapter(encoder_path, tmp_path / "adapter")
    load_tiny(encoder_path).to_disk(tmp_path / "saved")
    for model in (encoder_path, tmp_path / "adapter", tmp_path / "saved"):
        with pytest.raises(InputError, match="spacy xmrc train"):
            ask(load_tiny(model), "Who won?", TEXT)


def test_fp16_checkpoint_loads_as_fp32(get_checkpoint, tmp_path):
    shutil.copytree(get_checkpoint(), tmp_path, dirs_exist_ok=True)
    model = transformers.AutoModelForQuestionAnswering.from_pretrained(get_checkpoint())
    model.half().save_pretrained(tmp_path)
    assert get_reader(load_tiny(tmp_path)).encoder.network.dtype == torch.float32


def test_unknown_model_is_named(tmp_path):
    with pytest.raises(InputError, match=r"Can't load the model '.*missing'"):
        spacy_xmrc.load(tmp_path / "missing")


def drop_weight(name):
    def damage(directory):
        weights = load_file(directory / "model.safetensors")
        kept = {key: value.clone() for key, value in weights.items() if name not in key}
        save_file(kept, directory / "model.safetensors", metadata={"format": "pt"})

    return damage


def raise_format(directory):
    write_json(directory / "reader.json", read_json(directory / "reader.json") | {"format": 99})


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (drop_weight("layer.0.output"), "encoder's weights"),
        (drop_weight("qa_outputs"), "span head"),
        (lambda directory: (directory / "tokenizer.json").unlink(), "no tokenizer files"),
        (lambda directory: (directory / "model.safetensors").write_bytes(b"cut"), "Can't load"),
        (shutil.rmtree, "incomplete"),
        (raise_format, "newer spacy-xmrc"),
    ],
)
def test_damaged_pipeline_is_refused(get_checkpoint, tmp_path, damage, message):
    load_tiny(get_checkpoint()).to_disk(tmp_path)
    damage(tmp_path / "xmrc_qa" / "reader")
    with pytest.raises(InputError, match=message):
        spacy_xmrc.load(tmp_path)


@pytest.mark.parametrize("name", ["starter", "starter-mbert"])
def test_starters_ship_with_a_span_head(name):
    directory = Path(spacy_xmrc.__file__).parent / "starters" / name
    assert any("qa_outputs" in key for key in load_file(directory / "adapter_model.safetensors"))
