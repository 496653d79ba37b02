"""`xmrc_em` and `xmrc_f1`, for `spacy train` and `spacy evaluate`."""

import warnings
from collections.abc import Callable, Sequence
from functools import partial
from statistics import fmean

from spacy.util import registry

from ..evaluation.metrics import Benchmark
from ..records import Passage, iter_items

Scores = dict[str, float | None]


@registry.scorers("spacy-xmrc.Scorer.v1")
def create_scorer(scheme: str | None = None) -> Callable[..., Scores]:
    """With no scheme, each language gets its default scheme."""
    return partial(_compute_scores, scheme=scheme)


def _compute_scores(
    gold: Sequence[Passage], predicted: Sequence[Passage], *, scheme: str | None
) -> Scores:
    pairs = zip(iter_items(gold), iter_items(predicted), strict=True)
    texts = [prediction.best_text for item, prediction in pairs if item.gold_texts is not None]
    if not texts:
        warnings.warn(
            "No Doc has a question with a gold answer, so there is no xmrc_f1. "
            "A DocBin keeps questions only with store_user_data=True.",
            stacklevel=1,
        )
        return {"xmrc_em": None, "xmrc_f1": None}
    scores = Benchmark(gold, scheme=scheme).score_questions(texts)
    return {"xmrc_em": fmean(s.em for s in scores), "xmrc_f1": fmean(s.f1 for s in scores)}
