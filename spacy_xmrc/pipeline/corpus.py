"""Examples and batches for `spacy train`."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from spacy.language import Language
from spacy.training import Example
from spacy.util import registry

from ..data.dataset import read_passages
from ..data.overlap import remove_shared_passages
from ..errors import InputError
from ..extensions import get_passage, make_doc
from ..records import Passage, batch_by_size, count_questions, iter_items

_READER_NAME = "spacy-xmrc.Corpus.v1"


@registry.readers(_READER_NAME)
def create_corpus(
    path: str | None, lang: str | None = None, encoding: str | None = None
) -> Callable[[Language], Iterator[Example]]:
    """Reads any supported file. Unlike spaCy's corpus, it puts the questions on `predicted`."""

    def read_examples(nlp: Language) -> Iterator[Example]:
        if path is None:
            raise InputError("A corpus has no path. Set --paths.train and --paths.dev.")
        all_passages = read_passages(Path(path), lang=lang, encoding=encoding)
        passages = _remove_dev_passages(all_passages, path, nlp)
        if not any(item.is_trainable or item.published for item in iter_items(passages)):
            raise InputError(f"{path} holds no labelled question.")
        for passage in passages:
            yield Example(make_doc(nlp, passage.remove_labels()), make_doc(nlp, passage))

    return read_examples


def _remove_dev_passages(
    passages: Sequence[Passage], path: str, nlp: Language
) -> Sequence[Passage]:
    """If `path` is the training corpus. Shared passages would inflate the dev scores."""
    corpora = nlp.config.interpolate().get("corpora", {})
    train, dev = corpora.get("train", {}), corpora.get("dev", {})
    if train.get("path") != path or dev.get("@readers") != _READER_NAME or not dev.get("path"):
        return passages
    dev_passages = read_passages(Path(dev["path"]), encoding=dev.get("encoding"))
    kept = remove_shared_passages(passages, dev_passages)
    if not kept:
        raise InputError(f"Every passage of {path} is also in the dev set. Keep the two apart.")
    if shared_count := count_questions(passages) - count_questions(kept):
        message = f"Left out {shared_count} questions whose passages are also in the dev set."
        warnings.warn(message, stacklevel=1)
    return kept


@registry.batchers("spacy-xmrc.batch_by_questions.v1")
def create_batcher(size: int) -> Callable[[Iterable[Example]], Iterator[list[Example]]]:
    """Whole Docs, until a batch has `size` labelled questions. Docs with none are left out."""

    def count_labelled(example: Example) -> int:
        return sum(item.is_trainable for item in get_passage(example.reference).items)

    return lambda examples: batch_by_size(filter(count_labelled, examples), count_labelled, size)
