"""Group windows by length and stack them into tensors."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy
import torch
from numpy.typing import NDArray
from torch import Tensor

from .tokenization import ReaderTokenizer
from .windows import Window

_SHAPE_MULTIPLE = 256


class BatchLimits(NamedTuple):
    """The maximum tokens per pass, padding included, and the maximum padding fraction.

    max_padding: `None` if the encoder skips padding, so that it costs nothing.
    """

    max_tokens: int
    max_padding: float | None = None

    def halve_for(self, windows: Sequence[Window]) -> "BatchLimits":
        """The limits with half the tokens that a pass over `windows` could have used."""
        max_length = max(window.token_count for window in windows)
        if self.max_tokens <= max_length or len(windows) == 1:
            raise MemoryError(
                "The device has too little memory for even one window. Free some, or choose a "
                "smaller window or model."
            )
        return self._replace(max_tokens=min(self.max_tokens, max_length * len(windows)) // 2)


SINGLE_WINDOW_LIMITS = BatchLimits(max_tokens=0)


def group_by_length(windows: Sequence[Window], batch_limits: BatchLimits) -> Iterator[list[int]]:
    """Indices of windows that share a pass, longest first, so out-of-memory occurs early."""
    lengths = [window.token_count for window in windows]
    group: list[int] = []
    width = token_count = 0
    for index in sorted(range(len(windows)), key=lengths.__getitem__, reverse=True):
        new_token_count = token_count + lengths[index]
        area = new_token_count if batch_limits.max_padding is None else width * (len(group) + 1)
        if group and (
            area > batch_limits.max_tokens
            or new_token_count < area * (1 - (batch_limits.max_padding or 0))
        ):
            yield group
            group = []
        if not group:
            width, token_count = lengths[index], 0
        group.append(index)
        token_count += lengths[index]
    if group:
        yield group


class Batch(NamedTuple):
    """The first six tensors are (windows, tokens). The last two lay the windows end to end.

    attention_mask: not padding. passage_mask: in the passage slice.
    start_mask, end_mask: can bound an answer.
    packed_indices: the index of each token of that row in a flattened (windows, tokens) tensor.
    packed_offsets: where in the row each window starts, and where the last one ends.
    """

    ids: Tensor
    token_types: Tensor
    attention_mask: Tensor
    passage_mask: Tensor
    start_mask: Tensor
    end_mask: Tensor
    packed_indices: Tensor
    packed_offsets: Tensor

    def slice_rows(self, rows: slice) -> "Batch":
        """For the loss and decoding only: the packed tensors are not sliced."""
        return Batch._make(
            [*(tensor[rows] for tensor in self[:6]), self.packed_indices, self.packed_offsets]
        )

    def mask_logits(self, logits: Tensor) -> Tensor:
        """Mask (windows, 2, tokens) logits to the passage and the no-answer position."""
        allowed = self.passage_mask.clone()
        allowed[:, 0].fill_(True)
        return logits.masked_fill(~allowed[:, None], -torch.inf)


def collate_windows(
    windows: Sequence[Window],
    tokenizer: ReaderTokenizer,
    device: torch.device,
    *,
    round_shapes: bool = False,
) -> Batch:
    """round_shapes: round the shapes up, so that few occur. A filler window ends the row."""
    layout = tokenizer.layout
    columns = numpy.array(
        [
            (w.offset, w.token_count, w.owned.start - w.start, w.owned.stop - w.start)
            for w in windows
        ]
    )
    offset, end, first_owned, end_owned = columns.T[:, :, None]
    lengths = end + len(layout.after)
    width = int(lengths.max())
    positions = numpy.arange(width + -width % _SHAPE_MULTIPLE if round_shapes else width)
    is_token = positions < lengths
    passage = (offset <= positions) & (positions < end)

    ids = numpy.full(is_token.shape, tokenizer.pad_id, dtype=numpy.int64)
    types, end_mask = numpy.zeros_like(ids), numpy.zeros_like(is_token)
    ids[is_token], types[is_token] = layout.join(
        [(w.question, w.passage.ids[w.start : w.end]) for w in windows]
    )
    end_mask[passage] = numpy.concatenate([w.passage.visible[w.start : w.end] for w in windows])
    start_mask = end_mask & (offset + first_owned <= positions) & (positions < offset + end_owned)

    indices = numpy.flatnonzero(is_token)
    offsets = [0, *lengths.cumsum().tolist()]
    if round_shapes:
        indices = numpy.pad(indices, (0, _SHAPE_MULTIPLE - len(indices) % _SHAPE_MULTIPLE))
        offsets.append(len(indices))
    masks = (is_token, passage, start_mask, end_mask)
    arrays = (ids, types, *masks, indices, numpy.array(offsets, "int32"))
    return Batch(*(copy_to_device(array, device) for array in arrays))


def copy_to_device(array: NDArray, device: torch.device) -> Tensor:
    tensor = torch.from_numpy(array)
    # From pageable memory, a copy may wait for all the work that the GPU has queued.
    return (tensor.pin_memory() if device.type == "cuda" else tensor).to(device, non_blocking=True)
