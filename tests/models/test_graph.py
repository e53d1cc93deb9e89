import numpy as np
import pandas as pd
import pytest

from hopsage import Graph, HopsageError

# [users, items]. The last user and item are an island.
WEIGHTS = np.array(
    [
        [5, 1, 0, 0, 0, 0],
        [1, 0, 3, 0, 0, 0],
        [0, 2, 1, 7, 0, 0],
        [0, 0, 0, 1, 4, 0],
        [2, 0, 1, 0, 0, 0],
        [0, 0, 0, 0, 0, 1],
    ]
)
USERS, ITEMS = np.nonzero(WEIGHTS)
ROWS = pd.DataFrame({"user_id": USERS, "item_id": ITEMS, "weight": WEIGHTS[USERS, ITEMS]})
GRAPH = Graph.from_interactions(ROWS, pd.DataFrame({"item_id": range(7)}))


def exact_importance(weights, start, length, restart):
    move = (weights / weights.sum(0)).T @ (weights / weights.sum(1, keepdims=True))
    home = at = np.eye(len(move))[start]
    visits = np.zeros(len(move))
    for _ in range(length):
        at = (restart * home + (1 - restart) * at) @ move
        visits += at
    visits[start] = 0
    return visits / visits.sum()


@pytest.mark.parametrize(("length", "restart"), [(1, 0), (3, 0), (4, 0.5), (3, 1)])
@pytest.mark.parametrize(
    ("rows", "weights"),
    [
        (ROWS.drop(columns="weight"), WEIGHTS > 0),
        (ROWS, WEIGHTS),
        (ROWS.loc[ROWS.index.repeat(ROWS["weight"])].drop(columns="weight"), WEIGHTS),
    ],
    ids=["unweighted", "weighted", "repeated"],
)
def test_importance_follows_the_exact_walk_probabilities(rows, weights, length, restart):
    found = Graph.from_interactions(rows).important_neighbors(range(5), walks=100_000, length=length, restart=restart)
    for start in range(5):
        shares = found[found["query_id"] == start].set_index("neighbor_id")["importance"]
        exact = exact_importance(weights, start, length, restart)
        np.testing.assert_allclose(shares.reindex(range(6), fill_value=0), exact, atol=0.015)
        assert shares.is_monotonic_decreasing


def test_top_keeps_the_most_visited_and_shares_importance_among_them():
    found, exact = GRAPH.important_neighbors([1], walks=50_000, top=2), exact_importance(WEIGHTS, 1, 3, 0)
    best = np.argsort(-exact)[:2]
    assert list(found) == ["query_id", "neighbor_id", "importance"]
    assert found["neighbor_id"].tolist() == best.tolist()
    np.testing.assert_allclose(found["importance"], exact[best] / exact[best].sum(), atol=0.01)


def test_an_item_that_reaches_no_other_has_no_rows():
    assert GRAPH.important_neighbors()["query_id"].unique().tolist() == [0, 1, 2, 3, 4]


def test_an_items_neighbors_depend_on_the_seed_and_not_on_the_batch():
    alone = GRAPH.important_neighbors([2])
    assert GRAPH.important_neighbors([4, 2, 0]).query("query_id == 2").reset_index(drop=True).equals(alone)
    assert not GRAPH.important_neighbors([2], random_state=1).equals(alone)


def test_an_item_asked_for_twice_is_listed_once_as_in_similar_items():
    assert GRAPH.important_neighbors([2, 2]).equals(GRAPH.important_neighbors([2]))


def test_an_unknown_item_is_named_or_skipped():
    with pytest.raises(HopsageError, match="Unknown item 'x'"):
        GRAPH.important_neighbors(["x"])
    assert GRAPH.important_neighbors(["x", 1], unknown="skip").equals(GRAPH.important_neighbors([1]))


@pytest.mark.parametrize(("name", "value"), [("walks", 0), ("length", 0), ("top", 0), ("restart", 1.5)])
def test_a_bad_argument_is_named(name, value):
    with pytest.raises(HopsageError, match=name):
        GRAPH.important_neighbors([1], **{name: value})
