"""Spark's vectors against the local ones.

A job costs seconds of the JVM's time, so one model runs on a real cluster of two executors, and each variant runs
the same tasks through `InProcess`.
"""

import io
import shutil
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext, suppress

import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyspark.sql import SparkSession

import hopsage
from hopsage import HopsageError
from hopsage.cli.app import app
from hopsage.cluster import embedding, mapreduce, session, tasks
from hopsage.models.living.replay import Removal, record_of
from hopsage.ranking import late
from hopsage.storage import files
from hopsage.storage.folder import append, load_with_log

NODES, HUB, BLOCK = 400, 7, 24
SMALL = {"hidden": 8, "max_steps": 1, "threads": 1, "verbose": False, "precision": "fp32"}


def tables(seed=0):
    """A weighted graph with a hub that touches a fifth of the nodes, and a few nodes with no edges."""
    random = np.random.default_rng(seed)
    source, target = np.r_[random.integers(NODES - 5, size=(300, 2)), [(HUB, row) for row in range(0, NODES - 5, 5)]].T
    edges = pd.DataFrame({"source": source, "target": target, "weight": random.uniform(1, 5, len(source))})
    nodes = pd.DataFrame(random.standard_normal((NODES, 3)), columns=["a", "b", "c"]).assign(node_id=np.arange(NODES))
    return edges, nodes


def graph_model(kind=hopsage.NodeEmbedder, graph=None, **settings):
    graph = graph or hopsage.Graph.from_tables(*tables())
    labels = [graph.rows() % 3] if kind is hopsage.NodeClassifier else []
    return kind(**SMALL | {"fanouts": (4, 3)} | settings).fit(graph, *labels)


def typed_graph():
    """Two types with ids of two kinds, and two relations with features. The hub is a hub in both."""
    (edges, nodes), (more, _) = tables(), tables(1)
    edges = edges.assign(amount=edges.weight**2, how=np.where(edges.weight > 2, "card", "cash"))
    relations = {
        ("user", "pays", "user"): edges,
        ("user", "visits", "shop"): more.assign(target=more.target.map("s{}".format)),
    }
    return hopsage.Graph.from_tables(relations, {"user": nodes.assign(label=nodes.node_id % 2)})


def shop():
    random, ids = np.random.default_rng(0), np.arange(60)
    interactions = pd.DataFrame({"user_id": random.integers(80, size=500), "item_id": random.integers(50, size=500)})
    items = pd.DataFrame({"item_id": ids, "price": random.random(60), "tags": [f"s{i % 3}|b{i % 7}" for i in ids]})
    return interactions, items


def recommender(**settings):
    return hopsage.Recommender(**SMALL | {"walks": 20, "ranker": False} | settings).fit(*shop())


def assert_same(found, wanted, tolerance=1e-5):
    assert found.drop_columns("vector").equals(wanted.drop_columns("vector"))
    assert found.schema.equals(wanted.schema, check_metadata=True)
    vectors = (np.stack(table["vector"].to_numpy()) for table in (found, wanted))
    np.testing.assert_allclose(*vectors, atol=tolerance)


def embed(*arguments):
    app(["embed", *map(str, arguments)], standalone_mode=False)


@pytest.fixture
def saved(tmp_path):
    """Saves a model, and gives its folder and its local export."""

    def saved(model, *options):
        model.save(tmp_path / "model")
        embed(tmp_path / "model", *options, "-o", tmp_path / "local.parquet")
        return tmp_path / "model", pq.read_table(tmp_path / "local.parquet")

    return saved


class InProcess:
    """What `Flow` promises, with no JVM. Like Spark, it keeps to no order of rows."""

    most = 0
    """The most vectors that a task was given by a join."""

    def __init__(self, spark, folder, count, size):
        self.tables, self.size = {}, size
        self.chunks = [(start, min(start + size, count)) for start in range(0, count, size)]

    def encoded(self, name, task):
        return self.stored(name, [batch for chunk in self.chunks for batch in task(*chunk)])

    def sampled(self, name, task):
        blocks = self.tables.pop(self.encoded(name, task))
        for piece in False, True:
            self.tables[name, piece] = blocks.filter(blocks["piece"].to_numpy() == piece)
        return (name, False), (name, True) if len(self.tables[name, True]) else None

    def mapped(self, name, task, vectors):
        return self.stored(name, map(task, self.tables[vectors].to_batches(100)))

    def joined(self, name, task, blocks, messages, own):
        def by_row(*names):
            return dict(pair for name in names for pair in zip(*self.tables[name].to_pydict().values(), strict=True))

        sent, kept, results = by_row(*messages), own and by_row(own), []
        for at, block in enumerate(self.tables[blocks].to_pylist()):
            vectors = [sent[row] for row in block["sources"]] + [kept[row] for row in block["rows"] if own]
            InProcess.most = max(InProcess.most, len(block["sources"]))
            joined = pa.table({"place": np.arange(len(vectors))[::-1], "vector": vectors[::-1]})
            results.append(task(self.tables[blocks][at : at + 1], joined))
        return self.stored(name, results)

    def exported(self, task, vectors):
        table = self.tables[vectors]
        chunks = table["row"].to_numpy() // self.size
        return [task(table.filter(chunks == chunk)) for chunk in range(len(self.chunks))]

    def drop(self, names):
        for name in names:
            del self.tables[name]

    def stored(self, name, batches):
        self.tables[name] = pa.Table.from_batches(list(batches)[::-1])
        return name


@pytest.fixture
def in_process(monkeypatch, tmp_path):
    monkeypatch.setattr(mapreduce, "Flow", InProcess)
    monkeypatch.setattr(session, "session", nullcontext)
    monkeypatch.setattr(InProcess, "most", 0)

    def vectors(folder, block_size=BLOCK, **options):
        hopsage.embed_on_spark(folder, tmp_path / "spark.parquet", None, block_size=block_size, **options)
        return pq.read_table(tmp_path / "spark.parquet")

    return vectors


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        (hopsage.NodeEmbedder, {"aggregator": "gcn"}),
        (hopsage.NodeEmbedder, {"aggregator": "lstm", "preset": "paper"}),
        (hopsage.NodeEmbedder, {"aggregator": "importance", "sampler": "walk", "walks": 10}),
        (hopsage.NodeEmbedder, {"fanouts": ()}),
        (hopsage.LinkPredictor, {"aggregator": "mean-pool", "id_vectors": True}),
        (hopsage.LinkPredictor, {"aggregator": "max", "form": "plain"}),
        (hopsage.NodeClassifier, {"aggregator": "sum", "form": "residual"}),
        (hopsage.NodeClassifier, {"aggregator": "mean", "form": "diffusion", "fanouts": (3, 3, 3)}),
        (hopsage.NodeClassifier, {"aggregator": "max-pool", "precision": "bf16"}),
    ],
    ids=lambda value: "-".join(map(str, value.values())) if isinstance(value, dict) else value.kind,
)
def test_every_form_and_aggregator_gives_the_local_vectors_from_small_blocks(saved, in_process, kind, settings):
    folder, local = saved(graph_model(kind, **settings))
    assert_same(in_process(folder), local, 0.02 if "precision" in settings else 1e-5)
    assert InProcess.most <= 2 * BLOCK < NODES // 5


@pytest.mark.parametrize(
    "settings", [{}, {"preset": "paper", "fanouts": (3, 5)}, None], ids=["late", "paper", "content"]
)
def test_a_recommender_gives_the_local_vectors(saved, in_process, monkeypatch, settings):
    monkeypatch.setattr(late, "LARGE_CATALOGUE", 60)
    monkeypatch.setattr(late, "_LENDERS_IF_LARGE", 20)
    monkeypatch.setattr(embedding, "_CHUNK", 25)
    model = hopsage.Recommender(hidden=8).fit(items=shop()[1]) if settings is None else recommender(**settings)
    folder, local = saved(model)
    assert_same(in_process(folder), local)


@pytest.mark.parametrize("aggregator", ["gcn", "max"])
def test_relations_and_edge_features_reach_the_layers_and_types_the_export(saved, in_process, aggregator):
    model = graph_model(graph=typed_graph(), aggregator=aggregator)
    folder, local = saved(model)
    assert_same(in_process(folder, 64), local)
    folder, local = saved(model, "--node-type", "shop")
    assert_same(in_process(folder, 256, node_type="shop"), local)


def test_nodes_with_times_are_judged_at_their_own(saved, in_process):
    edges, nodes = tables()
    days = pd.date_range("2024-01-01", periods=NODES)
    graph = hopsage.Graph.from_tables(edges.assign(time=days[: len(edges)]), nodes.assign(time=days))
    folder, local = saved(model := graph_model(graph=graph, batch_size=64))
    assert model.trained.schema.timed
    assert_same(in_process(folder, 150), local)


def test_a_changed_model_gives_what_a_refresh_would(saved, in_process):
    model = graph_model().remove([3, 399]).update(pd.DataFrame({"source": [1000], "target": [HUB], "weight": 2}))
    found = in_process(saved(model)[0], 100)
    assert_same(found.replace_schema_metadata(), saved(model.refresh())[1].replace_schema_metadata())


def test_writes_in_a_servers_log_are_included(saved, in_process):
    path = saved(model := graph_model())[0]
    append(load_with_log(path)[2], record_of([Removal(remove={"nodes": [str(HUB)]})]))
    found, wanted = in_process(path, 100), model.remove([HUB]).refresh().embeddings()
    assert found["node_id"].to_pylist() == wanted.node_id.tolist()
    assert found.schema.metadata[b"version"] == b"1"
    np.testing.assert_allclose(np.stack(found["vector"].to_numpy()), np.stack(wanted.vector), atol=1e-5)


def test_the_model_is_checked_once(saved, in_process, monkeypatch):
    folder, checked, checksum = saved(graph_model())[0], [], files.checksum
    monkeypatch.setattr(files, "checksum", lambda path: checked.append(path) or checksum(path))
    in_process(folder, None)
    assert len(checked) == len(set(checked)) > 0


def test_a_pipe_gets_csv(saved, in_process, capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    folder, local = saved(graph_model())
    embed(folder, "--spark", "local")
    assert pd.read_csv(io.StringIO(capsys.readouterr().out)).node_id.tolist() == local["node_id"].to_pylist()


def test_a_job_that_fails_leaves_nothing(saved, in_process, monkeypatch, tmp_path):
    folder, exported = saved(graph_model())[0], InProcess.exported
    monkeypatch.setattr(InProcess, "exported", lambda *given: exported(*given) and 1 / 0)
    with pytest.raises(ZeroDivisionError):
        hopsage.embed_on_spark(folder, tmp_path / "vectors", None)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["local.parquet", "model"]


def test_what_cannot_be_done_is_refused_before_spark_starts(saved, tmp_path, monkeypatch):
    monkeypatch.setattr(session, "session", None)
    folder = saved(graph_model(sampler="walk", walks=5, walk_steps="similar"))[0]
    for options, words in [
        ((), "walk_steps='similar'"),
        (("--since", 0), "Leave out --since"),
        (("-o", folder), "something is there already"),
        (("-o", tmp_path / "vectors.xyz"), "Cannot tell a format"),
        (("-o", tmp_path / "no" / "vectors"), "there is no folder"),
    ]:
        with pytest.raises(HopsageError, match=words):
            embed(folder, "--spark", "local", *options)


def test_what_is_missing_is_named(saved, tmp_path, monkeypatch):
    folder = saved(graph_model())[0]
    monkeypatch.setattr(SparkSession, "getActiveSession", lambda: None)
    monkeypatch.setenv("JAVA_HOME", str(tmp_path))
    with pytest.raises(HopsageError, match="Install Java 17"):
        hopsage.embed_on_spark(folder, tmp_path / "vectors", "local")
    monkeypatch.delitem(sys.modules, "hopsage.cluster.session")
    monkeypatch.setitem(sys.modules, "pyspark.sql", None)
    with pytest.raises(HopsageError, match="needs the extra 'spark'"):
        hopsage.embed_on_spark(folder, tmp_path / "vectors", "local")


MASTER = "local-cluster[2,1,1024]"
_BRIEF_JVM = (  # most of its code runs once, and is not worth optimising or verifying
    "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Xmn400m -XX:MetaspaceSize=300m "
    "-XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote"
)


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    if not shutil.which("java"):
        pytest.skip("Spark needs Java")
    options = {
        "spark.ui.enabled": False,
        "spark.ui.showConsoleProgress": False,
        "spark.driver.host": "127.0.0.1",
        "spark.driver.extraJavaOptions": _BRIEF_JVM,
        "spark.executor.extraJavaOptions": _BRIEF_JVM,
        "spark.local.dir": str(tmp_path_factory.mktemp("spark")),
        "spark.locality.wait": 0,
        "spark.shuffle.io.maxRetries": 0,
        "spark.sql.adaptive.enabled": False,
        "spark.sql.codegen.wholeStage": False,
        "spark.sql.codegen.factoryMode": "NO_CODEGEN",
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        with SparkSession.builder.master(MASTER).config(map=options).getOrCreate() as spark:
            jvm = spark.sparkContext._gateway.proc
            yield spark
    jvm.stdin.close()
    jvm.wait()


def executors_of(jvm):
    """Among the processes that it has started. Hadoop's come and go."""
    for child in psutil.Process(jvm).children():
        with suppress(psutil.NoSuchProcess):
            if any(word.endswith("ExecutorBackend") for word in child.cmdline()):
                yield child


def test_a_cluster_that_loses_an_executor_gives_the_local_vectors(spark, saved, tmp_path, monkeypatch):
    monkeypatch.setattr(tasks, "block_size", lambda job: 150)  # on the driver: three files
    folder, local = saved(graph_model(aggregator="importance", fanouts=(4,)))
    (place := tmp_path / "a [1] 100%").mkdir()
    context = spark.sparkContext
    with ThreadPoolExecutor(1) as pool:
        job = pool.submit(hopsage.embed_on_spark, folder, place / "vectors", spark, block_size=2 * BLOCK)
        while not any(place.glob("*/sums-0/_temporary/0/_temporary/*")):  # the hub's join has shuffled, and is pooling
            assert not job.done(), job.result()
            time.sleep(0.05)
        first, _ = executors_of(context._gateway.proc.pid)
        context._jsc.sc().requestTotalExecutors(1, 0, spark._jvm.PythonUtils.toScalaMap({}))  # none takes its place
        first.kill()
        assert not job.done()
        job.result()
    assert [*place.iterdir()] == [place / "vectors"]
    assert len([*place.glob("vectors/*")]) == 3
    assert_same(pq.read_table(place / "vectors"), local)
