"""Translate with Hugging Face sequence-to-sequence models, on this machine."""

import hashlib
import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import regex
import torch
from transformers import AutoModelForSeq2SeqLM

from ...errors import InputError, summarize_error
from ...reader.checkpoints.hub import resolve_model_directory
from ...reader.checkpoints.library_defaults import (
    fix_weights_permissions,
    suppress_transformers_logging,
)
from ...reader.checkpoints.model_files import TOKENIZER_CONFIG_FILE, load_tokenizer, require_files
from ...reader.runtimes.hardware import uses_bf16
from ...reader.settings import Precision
from ...text.language_tags import LanguageTag
from ...text.languages import UNKNOWN_LANGUAGE
from .base import CachingTranslator
from .language_prompts import LanguagePrompt, build_language_prompt

# Models that learned from single sentences drop parts of longer input.
_MAX_INPUT_TOKENS = 200
_MIN_TOKENS_TO_SPLIT = 16
_CLAUSE_END = regex.compile(r"[,;:]\s+|[，；、：]")
_OPUS_PAIR = re.compile(r"(.*opus-mt-(?:tc-big-)?)(\w+)-(\w+)")


class _Seq2SeqModel:
    def __init__(self, name: str, device: torch.device, precision: Precision) -> None:
        dtype = torch.bfloat16 if uses_bf16(device, precision) else torch.float32
        try:
            directory = resolve_model_directory(name)
            with suppress_transformers_logging():
                self.network = AutoModelForSeq2SeqLM.from_pretrained(
                    directory, dtype=dtype, trust_remote_code=False
                ).to(device)
                self.tokenizer = load_tokenizer(directory)
        except Exception as error:  # transformers, the hub and safetensors share no base class
            raise InputError(
                f"Can't load the translator '{name}'. A translator is a sequence-to-sequence "
                "checkpoint, a file of translations or a registered function. "
                f"Cause: {summarize_error(error)}"
            ) from error

    @cached_property
    def fingerprint(self) -> str:
        digest = hashlib.sha256()
        for weight in self.network.parameters():
            digest.update(weight.detach().cpu().contiguous().view(torch.uint8).numpy().data)
        return digest.hexdigest()

    @torch.inference_mode()
    def translate(self, texts: Sequence[str], prompt: LanguagePrompt, beams: int) -> list[str]:
        """A text that is too long, or whose translation does not end, is split in two."""
        tokenizer = self.tokenizer
        if prompt.src_lang:
            tokenizer.src_lang = prompt.src_lang
        rows = tokenizer([prompt.prefix + text for text in texts], verbose=False).input_ids
        positions = getattr(self.network.config, "max_position_embeddings", None) or 512
        short_indices = [
            i for i, row in enumerate(rows) if len(row) <= min(_MAX_INPUT_TOKENS, positions // 2)
        ]
        translations: dict[int, str] = {}
        if short_indices:
            inputs = tokenizer.pad(
                {"input_ids": [rows[i] for i in short_indices]}, return_tensors="pt"
            )
            with suppress_transformers_logging():
                outputs = self.network.generate(
                    **inputs.to(self.network.device),
                    max_new_tokens=min(3 * inputs.input_ids.shape[1] + 10, positions - 1),
                    num_beams=beams,
                    do_sample=False,
                    forced_bos_token_id=prompt.first_id,
                    forced_eos_token_id=None,  # it would make a truncated translation look complete
                )
            for index, output in zip(short_indices, outputs.tolist(), strict=True):
                if tokenizer.eos_token_id in output[1:]:
                    ids = output[2:] if prompt.first_id is not None else output
                    translations[index] = tokenizer.decode(ids, skip_special_tokens=True).strip()
        prefix_length = len(tokenizer(prompt.prefix).input_ids)
        for index, text in enumerate(texts):
            if index not in translations and len(text) > 1:
                is_long = len(rows[index]) - prefix_length >= _MIN_TOKENS_TO_SPLIT
                parts = (
                    self.translate(split_near_midpoint(text), prompt, beams) if is_long else [""]
                )
                translations[index] = " ".join(parts) if all(parts) else ""
        return [translations.get(index, "") for index in range(len(texts))]


def split_near_midpoint(text: str) -> list[str]:
    """Split near the middle: at a clause's end, else at a space, else anywhere."""
    middle = len(text) // 2
    candidates = (
        [m.end() for m in pattern.finditer(text) if abs(m.end() - middle) <= middle // 2]
        for pattern in (_CLAUSE_END, regex.compile(r"\s+"))
    )
    split_index = min(
        next(filter(None, candidates), [middle]), key=lambda index: abs(index - middle)
    )
    return [text[:split_index].rstrip(), text[split_index:]]


class Seq2SeqTranslator(CachingTranslator):
    """Of its one or two models, the first that knows a pair of languages translates it."""

    def __init__(self, model: str, back: str | None, beams: int, prefix: str | None) -> None:
        super().__init__()
        self._named_count = 2 if back else 1
        if back is None and (pair := _OPUS_PAIR.fullmatch(model)):
            back = f"{pair[1]}{pair[3]}-{pair[2]}"
        self._names = [model, back] if back else [model]
        self._beams, self._prefix = beams, prefix
        self._device = torch.device("cpu")
        self._models: dict[int, _Seq2SeqModel] = {}
        self._routes: dict[tuple[str, str], tuple[_Seq2SeqModel, LanguagePrompt]] = {}

    def _get_model(self, index: int) -> _Seq2SeqModel:
        if index not in self._models:
            self._models[index] = _Seq2SeqModel(self._names[index], self._device, self.precision)
        return self._models[index]

    def _get_all_models(self) -> list[_Seq2SeqModel]:
        """Omit an inferred reverse model that fails to load; some methods do not need it."""
        for index in range(self._named_count, len(self._names)):
            try:
                self._get_model(index)
            except InputError:
                del self._names[index]
        return list(map(self._get_model, range(len(self._names))))

    def _get_route(self, source: str, target: str) -> tuple[_Seq2SeqModel, LanguagePrompt]:
        if (source, target) not in self._routes:
            self._routes[source, target] = self._find_route(source, target)
        return self._routes[source, target]

    def _find_route(self, source: str, target: str) -> tuple[_Seq2SeqModel, LanguagePrompt]:
        if UNKNOWN_LANGUAGE in (source, target):
            raise InputError(
                "its language is not stated, and the translator has to be told. "
                "Give --lang, or the setting translation.lang."
            )
        tags = LanguageTag.parse(source), LanguageTag.parse(target)
        if self._prefix is not None:
            first, second = (tag.english_name or tag.language for tag in tags)
            prefix = self._prefix.replace("{source}", first).replace("{target}", second)
            return self._get_model(0), LanguagePrompt(prefix)
        for model in map(self._get_model, range(len(self._names))):
            if prompt := build_language_prompt(model.network.config, model.tokenizer, *tags):
                return model, prompt
        raise InputError(
            f"{self._names[0]} does not translate from {source} to {target}. Choose another "
            "translator or, if it only goes the other way, name a second model as translation.back."
        )

    def _compute_direction_fingerprint(self, source: str, target: str) -> str:
        model, prompt = self._get_route(source, target)
        # Part of each stored cache key, so the text must not follow Python names.
        request = "Request(prefix={!r}, src_lang={!r}, first_id={!r})".format(*prompt)
        return f"{model.fingerprint} {request} {self._beams}"

    def compute_fingerprint(self) -> str:
        weights = [model.fingerprint for model in self._get_all_models()]
        return f"{weights} {self._prefix} {self._beams}"

    def _translate_batch(self, texts: Sequence[str], source: str, target: str) -> Sequence[str]:
        model, prompt = self._get_route(source, target)
        return model.translate(texts, prompt, self._beams)

    def save(self, directory: Path) -> None:
        for index, model in enumerate(self._get_all_models()):
            model_directory = directory / str(index)
            with suppress_transformers_logging():
                model.network.save_pretrained(model_directory)
                model.tokenizer.save_pretrained(model_directory)
            fix_weights_permissions(model_directory)

    def restore(self, directory: Path) -> None:
        if not (directory / "1").exists():
            del self._names[self._named_count :]
        for index in range(len(self._names)):
            model_directory = directory / str(index)
            require_files(
                model_directory, "config.json", "generation_config.json", TOKENIZER_CONFIG_FILE
            )
            self._models[index] = _Seq2SeqModel(
                str(model_directory.absolute()), self._device, self.precision
            )

    def move_to(self, device: torch.device) -> None:
        self._device = device
        self.batch_size = 32 if device.type == "cpu" else 128
        for model in self._models.values():
            model.network.to(device)
