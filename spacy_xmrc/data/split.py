"""Split a data set by article."""

import random
from collections import defaultdict
from collections.abc import Hashable, Sequence

from ..errors import InputError
from ..records import Passage, count_questions, iter_items
from .overlap import compute_text_key


def split_by_article(
    passages: Sequence[Passage], *, dev_fraction: float, seed: int, use_titles: bool = True
) -> tuple[list[Passage], list[Passage]]:
    """Return the training and dev passages in input order, with about `dev_fraction` in dev."""
    if not 0 < dev_fraction < 1:
        raise InputError(f"The dev share must be between 0 and 1, not {dev_fraction}.")
    articles = [
        (count_questions(passages[index] for index in article), article)
        for article in _group_by_article(passages, use_titles)
    ]
    articles = [(size, article) for size, article in articles if size]
    if len(articles) < 2:
        hint = " Add --by-passage to ignore titles." if use_titles else ""
        raise InputError(f"All the questions are in one article, which cannot be split.{hint}")
    random.Random(seed).shuffle(articles)
    remaining_count = dev_fraction * count_questions(passages)
    dev_articles: list[list[int]] = []
    for size, article in articles:
        is_nearer_target = size < 2 * remaining_count
        if is_nearer_target and len(dev_articles) < len(articles) - 1:
            dev_articles.append(article)
            remaining_count -= size
    dev = {index for article in dev_articles or [min(articles)[1]] for index in article}
    return (
        [passage for index, passage in enumerate(passages) if index not in dev],
        [passages[index] for index in sorted(dev)],
    )


def _group_by_article(passages: Sequence[Passage], use_titles: bool) -> list[list[int]]:
    """Union-find over passages that share a title or text, or a question and its variant."""
    parents = list(range(len(passages)))

    def find_root(index: int) -> int:
        while parents[index] != index:
            parents[index] = parents[parents[index]]
            index = parents[index]
        return index

    first_index_by_key: dict[Hashable, int] = {}
    original_ids = {item.twin_of for item in iter_items(passages)} - {None}
    for index, passage in enumerate(passages):
        titles = [passage.title] if use_titles and passage.title else []
        ids = {name for item in passage.items for name in (item.question.id, item.twin_of)}
        id_keys = [("id", question_id) for question_id in ids & original_ids]
        for key in (compute_text_key(passage.text), *titles, *id_keys):
            parents[find_root(index)] = find_root(first_index_by_key.setdefault(key, index))
    articles = defaultdict(list)
    for index in range(len(passages)):
        articles[find_root(index)].append(index)
    return list(articles.values())
