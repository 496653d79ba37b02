"""Detect whether a third-party checkpoint was trained on unanswerable questions.

A checkpoint trained on answerable questions alone still predicts the null span for a window that
is unrelated to the question, so letting it abstain loses answers. Only training on unanswerable
questions makes it predict the null span for a related passage that offers a plausible answer.
"""

import tomllib
from pathlib import Path
from typing import Any

import torch

from ..network import Network, get_max_window, uses_token_types

_PROBES_PATH = Path(__file__).with_suffix(".toml")
_EXPECTED_ANSWERS = ("1887", "1952")
# An unknown token can replace a whole word, which must not count as a short tokenization.
_UNKNOWN_TOKEN_COST = 5


def detect_null_training(network: Network, tokenizer: Any) -> bool:
    """Whether it abstains on most unanswerable probes, in a language whose other probes it answers.

    The languages are English and the one that the vocabulary covers best. Abstaining in both
    is also enough, which decides for a checkpoint that can read neither.
    """
    probes = tomllib.loads(_PROBES_PATH.read_text(encoding="utf-8"))
    best_covered = min(probes, key=lambda lang: _count_tokens(tokenizer, probes[lang]["context"]))
    abstains_by_language = []
    for lang in dict.fromkeys(("en", best_covered)):
        probe = probes[lang]
        abstentions = [
            _predict_answer(network, tokenizer, question, probe["context"]) is None
            for question in probe["unanswerable"]
        ]
        abstains = 2 * sum(abstentions) > len(abstentions)
        if abstains and all(
            expected in (_predict_answer(network, tokenizer, question, probe["context"]) or "")
            for question, expected in zip(probe["answerable"], _EXPECTED_ANSWERS, strict=True)
        ):
            return True
        abstains_by_language.append(abstains)
    return all(abstains_by_language)


def _count_tokens(tokenizer: Any, text: str) -> int:
    ids = tokenizer(text, add_special_tokens=False, verbose=False).input_ids
    return sum(_UNKNOWN_TOKEN_COST if token == tokenizer.unk_token_id else 1 for token in ids)


@torch.no_grad()
def _predict_answer(network: Network, tokenizer: Any, question: str, context: str) -> str | None:
    """The best span's text with no spaces, or None if the null span has a higher score."""
    inputs = tokenizer(
        question,
        context,
        truncation=True,
        max_length=get_max_window(network, tokenizer),
        return_token_type_ids=uses_token_types(network, tokenizer),
        return_tensors="pt",
    )
    output = network(**inputs, return_dict=True)
    scores = output.start_logits[0, :, None] + output.end_logits[0, None, :]
    # The context starts after the question and its special tokens, and ends before the last token.
    context_start = len(tokenizer(question, verbose=False).input_ids)
    ids = inputs.input_ids[0]
    starts, ends = torch.triu_indices(len(ids) - 1, len(ids) - 1)
    starts, ends = starts[starts >= context_start], ends[starts >= context_start]
    span_scores = scores[starts, ends]
    if not (span_scores >= scores[0, 0]).any():
        return None
    best = span_scores.argmax()
    return tokenizer.decode(ids[starts[best] : ends[best] + 1]).replace(" ", "")
