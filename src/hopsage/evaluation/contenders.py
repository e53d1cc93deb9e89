"""The methods that are compared: the model's own, and the baselines."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from hopsage.arrays import Mask
from hopsage.models.trained import Trained
from hopsage.ranking.content import Content
from hopsage.ranking.knowledge import Queries
from hopsage.ranking.methods import Ranker, Request
from hopsage.sampling.block import Bags
from hopsage.sampling.histories import Histories

Contender: TypeAlias = Callable[[Queries, int, Mask | None], Bags]
"""From queries, a depth and the eligible items, to lists."""


def contenders(ranker: Ranker, contents: dict[str, Content]) -> dict[str, Contender]:
    def method(name: str, content: Content = ranker.known.content) -> Contender:
        using = replace(ranker, known=replace(ranker.known, content=content))
        return lambda queries, depth, eligible: using.lists(queries, Request(depth, name, eligible)).items

    return {
        "blend": method("blend"),
        "embedding": method("embedding"),
        "Pixie": method("walk"),
        "item-kNN": method("content", _by_users(ranker)),
        **{name: method("content", content) for name, content in contents.items()},
        "popular": method("popular"),
    }


def contents_of(trained: Trained, whole: Content) -> dict[str, Content]:
    """With both images and other columns, each apart and then together."""
    schema, images = trained.schema, {one.name for one in trained.schema.embedded if one.medium == "image"}
    media = {
        "content: text": tuple(column for column in schema.columns if column.name not in images),
        "content: image": tuple(column for column in schema.columns if column.name in images),
    }
    if not all(media.values()):
        return {"content": whole} if whole else {}
    table = trained.graph.subjects.columns
    parts = {name: Content.of(replace(schema, columns=columns), table) for name, columns in media.items()}
    return parts | {"content: both": whole}


def _by_users(ranker: Ranker) -> Content:
    """Item-kNN is the content method, for items that are described by who has them."""
    known, items = ranker.known, len(ranker.known.vectors)
    users = np.arange(items, len(known.adjacency))
    having = Histories.of(known.edges, known.adjacency, users, latest=True).items.transposed(items)
    return Content.scaled(np.zeros((items, 0), np.float32), having, len(users))
