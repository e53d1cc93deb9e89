import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import hopsage

QUICK = ("--hidden", 16, "--max-steps", 5, "--fanouts", "5,5", "--threads", 1)
SETTINGS = {"hidden": 16, "max_steps": 5, "fanouts": (5, 5), "threads": 1, "verbose": False}
LABELS = ("--label", "label", "--split", "split")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """edges.csv, nodes.csv, and a model of each kind. Nodes are 0 to 89."""
    folder, rows = tmp_path_factory.mktemp("graph"), np.arange(90)
    edges = pd.DataFrame({"source": np.r_[rows, rows], "target": np.r_[rows + 3, rows + 12] % 90})
    nodes = pd.DataFrame({"node_id": rows, "size": rows % 3 + rows / 100, "colour": ["red", "blue"] * 45})
    nodes = nodes.assign(label=["x", "y", "z"] * 30, split=["train", "train", "train", "valid", "test"] * 18)
    edges.to_csv(folder / "edges.csv", index=False)
    nodes.to_csv(folder / "nodes.csv", index=False)
    graph = hopsage.Graph.from_tables(folder / "edges.csv", folder / "nodes.csv")
    hopsage.NodeClassifier(**SETTINGS).fit(graph, "label", "split").save(folder / "classifier")
    for kind in hopsage.NodeEmbedder, hopsage.LinkPredictor:
        kind(**SETTINGS).fit(graph).save(folder / kind.kind)
    return folder


@pytest.fixture(autouse=True)
def in_a_copy(folder, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(folder, tmp_path / "graph"))


def assert_close(found, wanted, atol=1e-6):
    pd.testing.assert_frame_equal(found, wanted, check_dtype=False, atol=atol)


@pytest.mark.parametrize("kind", ["classifier", "embedder", "link-predictor"])
def test_the_commands_train_and_embed_as_python_does(run, kind):
    result = run(
        "train", kind, "edges.csv", "--nodes", "nodes.csv", "-o", "new", *LABELS * (kind == "classifier"), *QUICK
    )
    assert (result.status, result.out) == (0, "")
    for words in "180 edges", "90 nodes", "size (number)", "5 steps", "baseline", "Saved in new":
        assert words in result.err
    assert run("embed", "new", "-o", "vectors.parquet").status == 0
    assert_close(pd.read_parquet("vectors.parquet"), hopsage.load(kind).embeddings())
    assert run("info", "new").out.startswith(kind)


def test_id_vectors_are_suggested_to_a_model_that_has_none_and_loses_to_its_baseline(run):
    pd.read_csv("nodes.csv").drop(columns="size").to_csv("weak.csv", index=False)
    train = "train", "classifier", "edges.csv", "--nodes", "weak.csv", "-o", "new", *LABELS, *QUICK
    assert "try --id-vectors" in run(*train).err
    assert "try --id-vectors" not in run(*train, "--id-vectors").err


def test_id_vectors_are_not_suggested_once_they_have_been_tried(run):
    pd.read_csv("nodes.csv").drop(columns="size").to_csv("weak.csv", index=False)
    idle = "--hidden", 8, "--epochs", 1, "--learning-rate", 1e-6
    told = run("train", "classifier", "edges.csv", "--nodes", "weak.csv", "-o", "new", *LABELS, *idle).err
    assert "Tried 4 networks" in told and not hopsage.load("new").settings.id_vectors
    assert "against 1.0000" in told and "--id-vectors" not in told


def test_predict_labels_nodes(run):
    model = hopsage.load("classifier")
    assert_close(run("predict", "classifier").table, model.predict())
    assert_close(run("predict", "classifier", "--node", 7, "--probabilities").table, model.predict_proba([7]))


def test_predict_scores_or_proposes_links(run):
    model = hopsage.load("link-predictor")
    Path("pairs.csv").write_text("note;Target;Source\na;3;0\nb;1;0\n;;\n")
    found = run("predict", "link-predictor", "--pairs", "pairs.csv").table
    assert_close(found, model.predict([(0, 3), (0, 1)]))
    assert_close(run("predict", "link-predictor", "--node", 4, "-k", 3).table, model.propose([4], k=3))


def test_predict_and_embed_run_on_another_graph(run):
    pd.read_csv("edges.csv").add(1000).to_csv("other.csv", index=False)
    nodes = pd.read_csv("nodes.csv").drop(columns=["label", "split"])
    nodes.assign(node_id=nodes["node_id"] + 1000).to_csv("others.csv", index=False)
    other, wanted = ("--edges", "other.csv", "--nodes", "others.csv"), hopsage.load("classifier").predict_proba()
    found = run("predict", "classifier", "--probabilities", *other).table
    assert_close(found, wanted.assign(node_id=wanted["node_id"] + 1000), atol=0.02)
    assert run("embed", "link-predictor", "--node", 1005, *other, "-o", "one.jsonl").status == 0
    row = json.loads(Path("one.jsonl").read_text())
    assert (row["node_id"], len(row["vector"])) == (1005, 16)


def test_skipped_rows_and_missing_features_of_another_graph_are_reported(run):
    run("train", "classifier", "edges.csv", "--nodes", "nodes.csv", "-o", "new", *LABELS, *QUICK)
    Path("other.csv").write_text("source,target\na,b\nb,\n")
    Path("others.csv").write_text("node_id,size\na,1\nb,2\n")
    result = run("predict", "new", "--edges", "other.csv", "--nodes", "others.csv")
    assert result.table["node_id"].tolist() == ["a", "b"]
    assert "skipped 1 row: no target id" in result.err
    assert "lack 'colour'" in result.err


def test_named_columns_direction_and_weight_are_kept(run):
    pd.read_csv("edges.csv").set_axis(["payer", "payee"], axis=1).assign(paid=2).to_csv("paid.csv", index=False)
    ends = "--source-col", "payer", "--target-col", "payee"
    run("train", "link-predictor", "paid.csv", *ends, "--weight-col", "paid", "--directed", "-o", "new", *QUICK)
    assert hopsage.load("new").graph.important_neighbors([0], length=1)["neighbor_id"].sort_values().tolist() == [3, 12]
    assert len(run("predict", "new", "--pairs", "paid.csv").table) == 180
    run("embed", "new", "--edges", "edges.csv").assert_refused("--weight-col")


@pytest.mark.parametrize("timed", ["edges", "nodes"])
def test_later_tables_may_keep_the_column_names_of_training_or_have_the_standard_ones(run, timed):
    plain = {"edges": pd.read_csv("edges.csv").assign(weight=np.arange(180) % 7 + 1), "nodes": pd.read_csv("nodes.csv")}
    plain[timed]["time"] = np.arange(len(plain[timed]))
    own = {"source": "payer", "target": "payee", "weight": "paid", "time": "booked", "node_id": "account"}
    for name, table in plain.items():
        table.to_csv(f"plain_{name}.csv", index=False)
        table.rename(columns=own).to_csv(f"own_{name}.csv", index=False)
    flags = [part for role, name in own.items() for part in (f"--{role.removesuffix('_id')}-col", name)]
    train = "train", "classifier", "own_edges.csv", "--nodes", "own_nodes.csv", *LABELS
    assert run(*train, *flags, *QUICK, "-o", "new").status == 0
    wanted = run("predict", "new", "--probabilities").table
    for style in "own", "plain":
        tables = "--edges", f"{style}_edges.csv", "--nodes", f"{style}_nodes.csv"
        assert_close(run("predict", "new", "--probabilities", *tables).table, wanted, atol=0.02)
    assert run(*train, "--from", "new", "--max-steps", 1, "-o", "further").status == 0

    Path("edge.csv").write_text("payer,payee,paid,booked\n90,1,2.5,500\n")
    Path("node.csv").write_text("account,size,booked\n90,1,500\n")
    assert run("update", "new", "--edges", "edge.csv", "--nodes", "node.csv").status == 0
    graph = hopsage.load("new").graph
    assert (len(graph.subjects), graph.edges.weight[-1], graph.edges.time[-1]) == (91, 2.5, 500 * 10**6)


def test_an_edge_list_with_comments_and_no_header_trains(run):
    Path("snap.txt").write_text("# Nodes: 4\n# From To\n1 2\n2 3\n3 4\n")
    run("train", "embedder", "snap.txt", "--sep", "space", "--columns", "source,target", "-o", "new", *QUICK)
    assert run("embed", "new").table["node_id"].tolist() == [1, 2, 3, 4]


def test_repeating_label_gives_several_labels(run):
    pd.read_csv("nodes.csv").assign(p=[0, 1] * 45, q=[1, 1, None] * 30).to_csv("flags.csv", index=False)
    run("train", "classifier", "edges.csv", "--nodes", "flags.csv", "--label", "p", "--label", "q", "-o", "new", *QUICK)
    assert list(run("predict", "new", "--probabilities").table) == ["node_id", "p", "q"]


@pytest.mark.parametrize(
    ("arguments", "text", "words"),
    [
        ("train embedder absent.csv -o new", "", ["absent.csv"]),
        ("train embedder given.csv -o new", "a,b\n1,2\n", ["'source' or 'target'", "--source-col", "--target-col"]),
        ("train embedder given.csv --nodes given.csv -o new", "a,b\n1,2\n", ["--node-col", "--source-col"]),
        ("train embedder edges.csv --time-col at --weight-col paid -o new", "", ["'at' or 'paid'"]),
        ("train embedder edges.csv --ignore p --ignore q --metadata r -o new", "", ["'p' or 'q'", "'r'"]),
        ("train classifier edges.csv --nodes nodes.csv --label kind --split fold -o new", "", ["'kind'", "'fold'"]),
        ("train recommender given.csv --items nodes.csv -o new", "a,b\n1,2\n", ["'user_id' or 'item_id'", "nodes.csv"]),
        ("update embedder --edges given.csv --nodes given.csv", "a,b\n1,2\n", ["--node-col", "--target-col"]),
        ("train embedder given.csv -o new", "source,target\n1,1\n", ["No edge joins"]),
        ("train embedder edges.csv --nodes given.csv -o new", "node_id,size\nx,1\n", ["shares no id"]),
        ("train embedder edges.csv --config given.csv -o new", 'directed = "no"\n', ["directed", "'no'"]),
        ("train embedder edges.csv --aggregator median -o new", "", ["'median'", "'max-pool'"]),
        ("train classifier edges.csv --nodes nodes.csv --label kind -o new", "", ["'kind'", "'label'"]),
        ("train classifier edges.csv --nodes nodes.csv --label size -o new", "", ["'size'", "measurement"]),
        ("train classifier edges.csv --nodes nodes.csv --label label --split colour -o new", "", ["'train'"]),
        ("predict embedder", "", ["Use embed"]),
        ("recommend classifier", "", ["predict or embed"]),
        ("predict classifier --node 999", "", ["999", "--unknown skip"]),
        ("predict classifier --pairs edges.csv", "", ["--pairs"]),
        ("predict classifier --nodes nodes.csv", "", ["--edges"]),
        ("predict classifier --edges edges.csv", "", ["'size'", "nodes table"]),
        ("predict link-predictor --probabilities", "", ["--probabilities"]),
        ("predict link-predictor -k 0", "", ["k must"]),
        ("predict link-predictor --pairs edges.csv --node 1", "", ["one of them"]),
        ("predict link-predictor --pairs given.csv", "a,b\n1,2\n", ["given.csv", "--source-col"]),
        ("predict link-predictor --pairs given.csv", "source,target\n1,999\n", ["999"]),
        ("predict link-predictor --pairs given.csv", "source,target\n1,\n", ["blank id"]),
        ("embed embedder --users", "", ["--users"]),
    ],
    ids=str,
)
def test_a_mistake_is_a_short_message_with_status_2(run, arguments, text, words):
    Path("given.csv").write_text(text)
    run(*arguments.split()).assert_refused(*words)
    assert not Path("new").exists()
