import numpy as np
import pandas as pd
import pytest

import hopsage

QUICK = "--hidden", 16, "--max-steps", 10, "--quiet"


@pytest.fixture
def graph(run, shop, tmp_path):
    assert run("prepare", shop / "sales.csv", "--items", shop / "items.csv", "-o", tmp_path / "graph").status == 0
    return tmp_path / "graph"


@pytest.fixture
def ring(tmp_path):
    rows = np.arange(60)
    pd.DataFrame({"source": rows, "target": (rows + 2) % 60}).to_csv(tmp_path / "edges.csv", index=False)
    pd.DataFrame({"node_id": rows, "size": rows % 7, "odd": rows % 2}).to_csv(tmp_path / "nodes.csv", index=False)
    return tmp_path / "edges.csv", tmp_path / "nodes.csv"


def test_a_prepared_graph_trains_the_same_model_as_its_tables(run, graph, loaded, tmp_path):
    assert run("train", "recommender", graph, "-o", tmp_path / "model", *QUICK).status == 0
    model = hopsage.load(tmp_path / "model")
    pd.testing.assert_frame_equal(model.recommend(), loaded.recommend())
    assert model.trained.report[:-1] == loaded.trained.report[:-1]


def test_a_graph_of_edges_keeps_its_labels_and_its_direction(run, ring, tmp_path):
    assert run("prepare", ring[0], "--nodes", ring[1], "--directed", "-o", tmp_path / "graph").status == 0
    assert run("train", "classifier", tmp_path / "graph", "--label", "odd", "-o", tmp_path / "m", *QUICK).status == 0
    model = hopsage.load(tmp_path / "m")
    assert model.graph.adjacency.directed and len(model.predict()) == 60


def test_the_header_tells_edges_from_interactions_and_a_graph_replaces_a_graph(run, ring, shop, graph):
    for table, census in (ring[0], "60 nodes, 60 edges"), (shop / "sales.csv", "60 items, 200 users, 1,200 edges"):
        assert run("prepare", table, "-o", graph).status == 0
        assert hopsage.Graph.open(graph).census == census
    run("prepare", ring[0], "--nodes", ring[1], "--items", ring[1], "-o", graph).assert_refused("--items", "--nodes")


def test_a_graph_and_a_model_are_never_taken_for_each_other(run, shop, saved, graph):
    run("prepare", shop / "sales.csv", "-o", saved).assert_refused("holds a model")
    run("train", "recommender", graph, "-o", graph, *QUICK).assert_refused("not a hopsage model")
    run("recommend", graph).assert_refused("prepared graph")
    with pytest.raises(hopsage.HopsageError, match="no prepared graph"):
        hopsage.Graph.open(saved)


def test_options_for_tables_are_refused_beside_a_prepared_graph(run, shop, graph, tmp_path):
    for kind, *more in (
        ("recommender", "--items", shop / "items.csv"),
        ("recommender", "--weight-col", "n"),
        ("embedder", "--directed"),
    ):
        run("train", kind, graph, *more, "-o", tmp_path / "model").assert_refused("hopsage prepare")


def test_a_damaged_graph_is_refused(run, graph, tmp_path):
    with max(graph.glob("*/*.npy"), key=lambda path: path.stat().st_size).open("r+b") as file:
        file.seek(200)
        file.write(b"\xff\xff")
    run("train", "recommender", graph, "-o", tmp_path / "model").assert_refused("graph is damaged", "Prepare it again")


def test_items_that_a_config_file_names_are_not_dropped_in_silence(run, shop, tmp_path):
    (config := tmp_path / "shop.toml").write_text('items = "items.csv"')
    run("prepare", shop / "sales.csv", "--config", config, "-o", tmp_path / "graph").assert_refused("--items")
