"""The methods that are compared: the model's own, and the baselines."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from hopsage.arrays import Mask
from hopsage.models.stored.trained import Trained
from hopsage.ranking.content import Content
from hopsage.ranking.knowledge import Queries
from hopsage.ranking.methods import Ranker, Request
from hopsage.sampling.block import Bags
from hopsage.sampling.histories import Histories
from hopsage.search.allowed import Eligible

type Contender = Callable[[Queries, int, Mask | None], Bags]
"""From queries, a depth and the eligible items, to lists."""


def contender(ranker: Ranker, method: str) -> Contender:
    def lists(queries: Queries, depth: int, eligible: Mask | None) -> Bags:
        return ranker.lists(queries, Request(depth, method, None if eligible is None else Eligible(eligible))).items

    return lists


def contenders(ranker: Ranker, contents: dict[str, Content]) -> dict[str, Contender]:
    def method(name: str, content: Content = ranker.known.content) -> Contender:
        using = replace(ranker, known=replace(ranker.known, content=content))
        return contender(using, name)

    return {
        "blend": method("blend"),
        "embedding": method("embedding"),
        "Pixie": method("walk"),
        "item-kNN": method("content", _by_users(ranker)),
        **{name: method("content", content) for name, content in contents.items()},
        **({"own history": partial(_own_history, ranker)} if ranker.known.events.returning else {}),
        "popular": method("popular"),
    }


def contents_of(trained: Trained, whole: Content) -> dict[str, Content]:
    """With both images and other columns, each apart and then together."""
    schema = trained.schema.nodes["item"]
    images = {one.name for one in schema.embedded if one.medium == "image"}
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
    users = np.array(known.users)
    having = Histories.of(known.edges, known.adjacency, users, known.events, latest=True).items.transposed(items)
    return Content.scaled(np.zeros((items, 0), np.float32), having, len(users))


def _own_history(ranker: Ranker, queries: Queries, depth: int, eligible: Mask | None) -> Bags:
    """What the user has had most of, and most lately; then popular items."""
    own = ranker.known.weighed(queries)
    own = own.where(~own.within(ranker.known.banned(queries)) & (True if eligible is None else eligible[own.places]))
    order, popular = np.lexsort((-own.weights, own.owners)), contender(ranker, "popular")(queries, depth, eligible)
    both = Bags(own.offsets, own.places[order], 1 + own.weights[order]).beside(popular).distinct()
    return both.where(both.ranks < depth)
