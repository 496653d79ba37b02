"""Project a span into a translation by aligning words, with a multilingual encoder's vectors.

It needs no translation of the span. The vectors are those of SimAlign (Jalili Sabet et al., 2020).
"""

from functools import lru_cache

import torch
from torch import Tensor

from ...reader.model import Reader
from ...reader.network import create_frozen_copy
from ...reader.tokenization import TokenizedText
from ...records import Answer
from .fuzzy_matching import MATCH_UNIT, NO_MATCH, Match
from .parallel_text import ParallelText

_LAYER_FRACTION = 2 / 3  # middle layers are the most alike across languages
_INVERSE_TEMPERATURE = 50
_MIN_ALIGNMENT_SCORE = 0.3
# The search radius around a span's expected position.
_MAX_DISTANCE_CHARS = 1000


class WordAligner:
    def __init__(self, reader: Reader) -> None:
        self._tokenizer, self._encoder = reader.tokenizer, reader.require_torch()
        encoder = self._encoder
        network = create_frozen_copy(
            encoder.network, bf16=encoder.bf16, attention=encoder.padded_attention
        )
        self._network = network.base_model
        self._encode_cached = lru_cache(maxsize=32)(self._encode_text)  # questions share sentences

    def __call__(self, parallel: ParallelText, answer: Answer) -> Match:
        source, target = parallel.find_answer_context(answer)
        middle = target.start + (answer.start_char - source.start) * len(target) // len(source)
        source = _find_nearby_sentences(source, answer.start_char, answer.end_char)
        target = _find_nearby_sentences(target, middle, middle + len(answer.text))
        tokens, vectors = self._encode_cached(parallel.source.text[source.start : source.stop])
        target_tokens, target_vectors = self._encode_cached(
            parallel.target.text[target.start : target.stop]
        )
        span = tokens.get_token_range(
            answer.start_char - source.start, answer.end_char - source.start
        )
        if span is None or not target_tokens.visible.any():
            return NO_MATCH
        similarities = _INVERSE_TEMPERATURE * vectors @ target_vectors.T
        inside = slice(span[0], span[1] + 1)
        # The alignment probability of each target token with the span, in both directions.
        target_to_source = similarities.softmax(0)[inside].sum(0)
        source_to_target = similarities[inside].softmax(1).sum(0).clamp(max=1)
        scores = ((target_to_source + source_to_target) / 2).cpu() * torch.from_numpy(
            target_tokens.visible
        )
        first, last = _find_max_subarray(scores - _MIN_ALIGNMENT_SCORE)
        start, end = int(target_tokens.starts[first]), int(target_tokens.ends[last])
        words = [
            u
            for u in MATCH_UNIT.finditer(target_tokens.text)
            if u.start() < end and u.end() > start
        ]
        if not words:
            return NO_MATCH
        similarity = float(scores[first : last + 1].mean())
        return Match(target.start + words[0].start(), target.start + words[-1].end(), similarity)

    @torch.inference_mode()
    def _encode_text(self, text: str) -> tuple[TokenizedText, Tensor]:
        """A unit vector for each token."""
        (tokens,) = self._tokenizer([text])
        layout, device = self._tokenizer.layout, self._encoder.device
        before, after = torch.from_numpy(layout.before), torch.from_numpy(layout.after)
        rows = []
        for part in torch.from_numpy(tokens.ids).split(
            self._encoder.max_window - layout.special_token_count
        ):
            ids = torch.cat([before, part, after])[None].long().to(device)
            with torch.autocast(device.type, dtype=torch.bfloat16, enabled=self._encoder.bf16):
                layers = self._network(input_ids=ids, output_hidden_states=True).hidden_states
            layer = layers[round(_LAYER_FRACTION * (len(layers) - 1))]
            rows.append(layer[0, len(before) : len(before) + len(part)].float())
        vectors = torch.cat(rows)
        return tokens, torch.nn.functional.normalize(vectors, dim=1)


def _find_nearby_sentences(sentences: range, start: int, end: int) -> range:
    return range(
        max(sentences.start, start - _MAX_DISTANCE_CHARS),
        min(sentences.stop, end + _MAX_DISTANCE_CHARS),
    )


def _find_max_subarray(values: Tensor) -> tuple[int, int]:
    """The first and last index of the run with the largest sum."""
    totals = torch.nn.functional.pad(values.cumsum(0), (1, 0))
    lowest, firsts = totals[:-1].cummin(0)
    last = int((totals[1:] - lowest).argmax())
    return int(firsts[last]), last
