"""Keep the questions that a reader learns from apart from those that score it."""

from collections.abc import Sequence

from ..console import msg
from ..data.overlap import remove_shared_passages
from ..errors import InputError
from ..evaluation.metrics import Benchmark
from ..records import Passage, count_questions


def remove_dev_passages(
    passages: Sequence[Passage], dev: Benchmark | None, role: str = "target"
) -> Sequence[Passage]:
    """Training on the dev set's passages would inflate the scores that choose the model."""
    if dev is None:
        return passages
    kept = remove_shared_passages(passages, dev.passages)
    if not count_questions(kept):
        raise InputError(f"Every {role} passage is also in the dev set. Keep the two apart.")
    if shared_count := count_questions(passages) - count_questions(kept):
        msg.warn(f"Left out {shared_count} {role} questions whose passages are also in the dev set")
    return kept
