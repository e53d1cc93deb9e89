"""What `update`, `remove`, `refresh` and `partial_fit` promise, for every kind of model."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import hopsage
from hopsage import HopsageError

KINDS = [hopsage.Recommender, hopsage.NodeClassifier, hopsage.NodeEmbedder, hopsage.LinkPredictor]


class Living:
    """One way to speak to all four. Edges are (source, target), which for a recommender is (user, item)."""

    def __init__(self, model):
        self.model, self.recommends = model, isinstance(model, hopsage.Recommender)

    def link(self, *pairs):
        self.model.update([{"source": source, "target": target} for source, target in pairs])

    def describe(self, *rows):
        self.model.update(None, list(rows))

    def vectors(self, **options):
        table = self.model.embeddings(**options)
        return pd.Series(map(bytes, table["vector"]), table.iloc[:, 0])

    def moved_from(self, before):
        after = self.vectors()
        return set(after.index[after != before.reindex(after.index)])


@pytest.fixture(scope="module")
def tables(communities):
    edges, nodes = communities()
    return edges, nodes.drop(columns="split").rename(columns={"node_id": "id"}).assign(stock=1)


@pytest.fixture(scope="module", params=KINDS)
def saved(request, train, fit, tables, tmp_path_factory):
    common = {"metadata": "stock", "precision": "fp32", "max_steps": 40}
    if request.param is hopsage.Recommender:
        model = fit(*tables, user_col="source", item_col="target", ignore="label", **common)
    elif request.param is hopsage.NodeClassifier:
        model = train(request.param, hopsage.Graph.from_tables(*tables), "label", **common)
    else:
        model = train(request.param, hopsage.Graph.from_tables(*tables), ignore="label", id_vectors=True, **common)
    model.save(path := tmp_path_factory.mktemp("living") / "model")
    return path


@pytest.fixture
def living(saved):
    return Living(hopsage.load(saved).warm())


def test_an_update_moves_only_the_nodes_that_it_touches_until_a_refresh(living):
    before = living.vectors()
    living.link(("n1", "n5"), ("n2", "new"))
    touched = {"n5", "new"} | (set() if living.recommends else {"n1", "n2"})
    assert living.moved_from(before) == touched
    updated = living.model.embeddings().set_index(living.vectors().index)["vector"][[*touched]]
    living.model.refresh()
    assert len(living.moved_from(before)) > len(touched)
    refreshed = living.model.embeddings().set_index(living.vectors().index)["vector"][[*touched]]
    np.testing.assert_allclose(np.stack(updated), np.stack(refreshed), atol=0.05 if living.recommends else 1e-5)


def test_an_update_with_some_columns_keeps_the_others(living, tables):
    before = living.vectors()
    living.describe({"id": "n3", "stock": 0}, {"id": "n4", "stock": 0})
    assert not living.moved_from(before)
    living.describe({"id": "n3", "a": 9.0})
    assert living.moved_from(before) == {"n3"}
    assert living.model.graph.subjects.columns.to_pylist()[3] == {
        **tables[1].iloc[3][["b", "c", "colour"]],
        "a": 9,
        "stock": 0,
    }


def test_dicts_that_name_different_columns_each_keep_the_others(living, tables):
    rows = [{"id": "n3", "a": 9.0}, {"id": "n4", "b": 7.0}]
    living.model.update(**{"items" if living.recommends else "nodes": rows})
    stored = living.model.graph.subjects.columns.select(["a", "b"]).to_pylist()[3:5]
    assert stored == [{"a": 9, "b": tables[1]["b"][3]}, {"a": tables[1]["a"][4], "b": 7}]


def test_a_copy_changes_apart_from_its_model(living):
    before, twin = living.vectors(), Living(copy.copy(living.model))
    twin.link(("n1", "n5"))
    twin.describe({"id": "n3", "a": 9.0})
    assert {"n3", "n5"} <= twin.moved_from(before) and not living.moved_from(before)


def test_many_changes_give_the_model_that_saving_and_loading_gives(living, tmp_path):
    for turn in range(3):
        living.link(*[(f"u{turn}-{n}", f"i{turn}-{n % 700}") for n in range(800)], ("n1", f"i{turn}-0"))
        living.describe(*[{"id": f"i{turn}-{n}", "a": n / 100, "colour": "red"} for n in range(600)])
        living.model.remove([f"i{turn}-5", f"n{turn + 10}"])
    living.model.save(tmp_path / "model")
    for twin in hopsage.load(tmp_path / "model"), pickle.loads(pickle.dumps(living.model)):
        assert Living(twin).vectors().equals(living.vectors()) and repr(twin) == repr(living.model)
        if living.recommends:
            assert twin.recommend(["n1", "u2-7"]).equals(living.model.recommend(["n1", "u2-7"]))


def test_a_removed_node_stays_away_until_a_table_of_nodes_brings_it_back(living, tmp_path):
    living.model.remove(["n7"]).refresh().save(tmp_path / "model")
    living.model = hopsage.load(tmp_path / "model")
    living.link(("n1", "n7"))
    assert "n7" not in living.vectors()
    with pytest.raises(HopsageError, match=r"Unknown .* 'n7'"):
        living.model.remove("n7")
    living.describe({"id": "n7", "a": 1})
    assert "n7" in living.vectors() and living.model.graph.adjacency.degrees(living.model.graph.rows(["n7"])) == 0


def test_an_export_since_a_version_brings_a_copy_up_to_date(living, tmp_path):
    living.link(("n1", "n5"))
    living.model.save(tmp_path / "model")
    mirror, version = living.vectors().to_dict(), living.model.version
    assert living.model.embeddings(since=version).empty
    living.link(("n2", "new"))
    living.model.remove("n9").save(tmp_path / "model")
    changes = hopsage.load(tmp_path / "model").embeddings(since=version)
    assert len(changes) < 30 and set(changes["space"]) == {living.model.embeddings().attrs["space"]}
    for name, vector, deleted in changes.iloc[:, :3].itertuples(index=False):
        mirror.pop(name) if deleted else mirror.update({name: bytes(vector)})
    assert mirror == living.vectors().to_dict()


def test_a_bad_update_changes_nothing(living):
    before = living.vectors()
    with pytest.raises(HopsageError, match="dear"):
        living.model.update([{"source": "n1", "target": "n5"}], [{"id": "n1", "a": "dear"}])
    assert living.vectors().equals(before) and "1,500 edges" in repr(living.model)


def test_readers_are_undisturbed_by_a_writer(living):
    def read(_):
        return (
            len(living.model.recommend(["n1"], k=5)) if living.recommends else len(living.model.embeddings(["n1"] * 5))
        )

    with ThreadPoolExecutor(3) as pool:
        writing = pool.submit(lambda: [living.link(*[("n1", f"{turn}-{n}") for n in range(400)]) for turn in range(5)])
        assert set(pool.map(read, range(60))) == {5} and len(writing.result()) == 5


def test_training_some_more_learns_the_new_data_and_keeps_the_space(living, tables, communities):
    model, (edges, nodes) = living.model, communities(prefix="m", seed=1)
    before, space = np.stack(model.embeddings()["vector"]), model.embeddings().attrs["space"]
    edges, nodes = pd.concat([tables[0], edges]), pd.concat([tables[1], nodes.rename(columns={"node_id": "id"})])
    labels = ["label"] * isinstance(model, hopsage.NodeClassifier)
    model.partial_fit(
        *((edges, nodes) if living.recommends else (hopsage.Graph.from_tables(edges, nodes), *labels)), max_steps=100
    )
    after = np.stack(model.embeddings()["vector"])
    assert "3,000 edges" in repr(model) and model.embeddings().attrs["space"] == space
    assert 0.8 < np.vecdot(before, after[:300]).mean() < 0.99999
    cosines, together = after[300:] @ after[300:].T, np.equal.outer(*[np.arange(300) % 3] * 2)
    assert cosines[together].mean() > cosines[~together].mean() + 0.1
    with pytest.raises(HopsageError, match="keeps its hidden"):
        model.partial_fit(
            *((edges,) if living.recommends else (hopsage.Graph.from_tables(edges, nodes), *labels)), hidden=4
        )


def test_a_new_training_takes_over_what_it_lacks_of_the_updates(living, saved):
    from hopsage.models.living.carrying import carry_over

    living.link(("n1", "new"), ("n2", "n5"))
    living.describe({"id": "new", "a": 2.0}, {"id": "n3", "stock": 0})
    living.model.remove("n9")
    successor = Living(hopsage.load(saved))
    successor.link(("n2", "n5"))
    for _ in range(2):
        carry_over(successor.model, living.model)
        assert repr(successor.model) == repr(living.model)
        assert successor.model.graph.subjects.columns.equals(living.model.graph.subjects.columns)
