"""What a large graph gets, on a small one with the limits lowered."""

import mmap

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import hopsage
from hopsage import spill
from hopsage.models.graphs.sheets import Sheet
from hopsage.presets import LARGE_CATALOGUE, Job, recipes
from hopsage.sampling import histories, pairs


@pytest.fixture
def lower_threshold(monkeypatch, tmp_path):
    monkeypatch.setenv("HOPSAGE_SCRATCH", str(tmp_path))
    return lambda size: monkeypatch.setattr(spill, "THRESHOLD", size)


@pytest.mark.parametrize("settings", [{}, {"form": "linear", "fanouts": (3, 3)}])
def test_mapped_arrays_give_the_same_recommender(fit, items, interactions, vectors, lower_threshold, settings):
    def updated():
        model = fit(interactions.assign(time=interactions.index % 97), items, precision="fp32", **settings)
        assert isinstance(model.graph.adjacency.links.base.neighbors.base, mmap.mmap) == (spill.THRESHOLD < 10**6)
        return model.update(pd.DataFrame({"user_id": [1], "item_id": [110]}), items[5:7].assign(price=3.0))

    held = updated()
    lower_threshold(7000)
    np.testing.assert_allclose(vectors(updated()), vectors(held), atol=1e-5)


def test_a_refresh_copies_no_features_into_memory(fit, items, interactions, vectors, monkeypatch):
    model = fit(interactions, items)
    before = vectors(model)
    monkeypatch.setattr(Sheet, "take", lambda *_: pytest.fail("The features were copied."))
    np.testing.assert_allclose(vectors(model.refresh()), before, atol=1e-6)


def test_mapped_arrays_give_the_same_classifier(communities, lower_threshold):
    def predicted():
        model = hopsage.NodeClassifier(hidden=64, max_steps=3, precision="fp32", verbose=False)
        return model.fit(hopsage.Graph.from_tables(*communities()), "label", "split").predict()

    held = predicted()
    lower_threshold(2000)
    pd.testing.assert_frame_equal(predicted(), held)


def test_training_on_cohorts_of_users_finds_the_planted_taste(fit, monkeypatch):
    monkeypatch.setattr(histories, "COHORT_ENTRIES", 800)
    lists = fit(max_steps=60).recommend(k=5, method="embedding")
    assert np.mean(lists["item_id"] % 4 == lists["user_id"] % 4) > 0.95


def test_a_cohort_of_pairs_holds_all_the_edges_of_each_and_teaches_links(communities, monkeypatch):
    monkeypatch.setattr(pairs, "COHORT_EDGES", 500)
    graph = hopsage.Graph.from_tables(*communities())
    named = [frozenset(ends) for ends in zip(graph.edges.source, graph.edges.target, strict=True)]
    first, second = (pairs.Pairs.of(graph.edges, None, key).rows for key in (1, 2))
    held = {named[row] for row in first}
    assert first.tolist() == [row for row, pair in enumerate(named) if pair in held]
    assert 420 < len(first) < 580 and len(np.intersect1d(first, second)) < 250
    links = hopsage.LinkPredictor(hidden=16, max_steps=30, verbose=False).fit(graph).propose(k=3)
    source, target = (links[end].str[1:].astype(int) for end in ("source", "target"))
    assert np.mean(source % 3 == target % 3) > 0.9


def test_a_large_sheet_gives_rows_from_any_of_its_chunks(lower_threshold):
    table = pa.concat_tables(
        pa.table({"n": range(start, start + 50), "t": [str(start)] * 50}) for start in (0, 50, 100)
    )
    lower_threshold(100)
    for rows in [149, 3, 170, 3, 50, 0], [170], []:
        expected = [table.to_pylist()[row] if row < 150 else {"n": None, "t": None} for row in rows]
        assert Sheet.of(table, 200).take(np.array(rows, np.int64)).to_pylist() == expected


def test_a_large_catalogue_gets_a_cheaper_late_layer_unless_the_user_says_otherwise():
    (small,), (large,) = (recipes("recommender", {"fanouts": 7}, Job(items=n)) for n in (1000, LARGE_CATALOGUE))
    assert large.walks < small.walks and large.fanouts == (7,)
