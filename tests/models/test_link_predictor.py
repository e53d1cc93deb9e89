import re

import numpy as np
import pandas as pd
import pytest

from hopsage import Graph, HopsageError, LinkPredictor, NodeEmbedder
from hopsage.ranking.metrics import auc
from hopsage.sampling.pairs import fold_of


@pytest.fixture(scope="module")
def tables(communities):
    edges, nodes = communities()
    return edges, nodes.drop(columns=["label", "split"])


@pytest.fixture(scope="module")
def model(train, tables):
    return train(LinkPredictor, Graph.from_tables(*tables), max_steps=60)


def random_graph(directed):
    """Nothing predicts a link but the link itself. Some are repeated, and half are mirrored."""
    random = np.random.default_rng(0)
    source, target = random.integers(600, size=(2, 3000))
    ends = np.r_[source, target[:1500], source[1000:]], np.r_[target, source[:1500], target[1000:]]
    return Graph.from_arrays(*ends, random.standard_normal((600, 16)), directed=directed), source, target


def test_pairs_within_a_community_score_above_pairs_across(model):
    first, second = np.random.default_rng(0).integers(300, size=(2, 600))
    pairs = pd.DataFrame({"source": first, "target": second}).map("n{}".format)
    scored = model.predict(pairs)
    assert scored[["source", "target"]].equals(pairs)
    assert scored["score"].between(0, 1).all()
    assert auc(scored["score"].to_numpy(), first % 3 == second % 3) > 0.8


def test_a_score_is_the_same_from_either_end_in_any_batch_and_any_form(model, tables):
    pairs = [*tables[0][:20].itertuples(index=False, name=None), ("n0", "n1")]
    together = model.predict(pairs)["score"]
    np.testing.assert_allclose(model.predict(np.array(pairs)[:, ::-1])["score"], together, atol=0.01)
    np.testing.assert_allclose([model.predict([pair])["score"][0] for pair in pairs[-3:]], together[-3:], atol=0.01)


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("kind", [LinkPredictor, NodeEmbedder])
def test_validation_is_at_chance_on_a_random_graph(train, kind, directed, capsys):
    train(kind, random_graph(directed)[0], max_steps=30, verbose=True)
    figures = re.search(r"AUC (\S+), against (\S+)", capsys.readouterr().err).groups()
    np.testing.assert_allclose(list(map(float, figures)), 0.5, atol=0.12)


@pytest.mark.parametrize("directed", [False, True])
def test_training_cannot_lower_its_loss_by_seeing_the_links_it_predicts(train, directed):
    """A blind guess among 600 nodes loses log(600). A network that sees the link ends about 0.3 below that."""
    graph, seen = random_graph(directed)[0], []
    train(LinkPredictor, graph, max_steps=60, learning_rate=0.02, loss="softmax", negatives=600, callback=seen.append)
    assert seen[-1].loss > np.log(600) - 0.15


@pytest.mark.parametrize("directed", [False, True])
def test_an_existing_link_cannot_vouch_for_itself_in_either_direction(train, directed):
    graph, source, target = random_graph(directed)
    model, pair = train(LinkPredictor, graph), (source[1200], target[1200])
    more = Graph.from_arrays(
        np.r_[graph.edges.source, pair, pair],
        np.r_[graph.edges.target, pair[::-1], pair[::-1]],
        np.stack(graph.subjects.columns["features"].to_numpy()),
        directed=directed,
    )
    pairs = [pair, pair[::-1]]
    np.testing.assert_allclose(model.predict(pairs, graph=more)["score"], model.predict(pairs)["score"], atol=1e-6)


def test_a_directed_model_learns_which_way_links_lead(train):
    random = np.random.default_rng(0)
    source, other = random.integers(300, size=(2, 2000))
    target, x = other // 3 * 3 + (source + 1) % 3, np.eye(3)[np.arange(300) % 3]
    graph = Graph.from_arrays(source[100:], target[100:], x, directed=True)
    model, unseen = train(LinkPredictor, graph, max_steps=60, learning_rate=0.02), np.c_[source, target][:100]
    assert np.mean(model.predict(unseen)["score"] > model.predict(unseen[:, ::-1])["score"]) > 0.9


def test_proposals_are_new_links_best_first_with_the_scores_of_predict(model, tables):
    found = model.propose(k=4)
    proposed, known = (set(zip(table["source"], table["target"], strict=True)) for table in (found, tables[0]))
    assert list(found) == ["source", "target", "score", "rank"]
    assert found["rank"].tolist() == [1, 2, 3, 4] * 300
    assert len(proposed) == 1200
    assert not any(one == other or {(one, other), (other, one)} & known for one, other in proposed)
    assert (np.diff(found["score"].to_numpy().reshape(-1, 4)) <= 0).all()
    assert np.mean([int(one[1:]) % 3 == int(other[1:]) % 3 for one, other in proposed]) > 0.8
    np.testing.assert_allclose(model.predict(found)["score"], found["score"], atol=1e-5)
    assert model.propose(["n7"], k=4)["target"].tolist() == found.query("source == 'n7'")["target"].tolist()


def test_fewer_candidates_than_k_give_a_shorter_list(train):
    found = train(LinkPredictor, Graph.from_arrays([0, 0, 0], [1, 2, 3])).propose([0, 1], k=10**9)
    assert sorted(zip(found["source"], found["target"], strict=True)) == [(1, 2), (1, 3)]


def test_a_pair_with_an_unknown_node_is_named_or_skipped(model):
    pairs = [("n0", "nobody"), ("n0", "n1")]
    with pytest.raises(HopsageError, match="Unknown node 'nobody'"):
        model.predict(pairs)
    assert model.predict(pairs, unknown="skip").equals(model.predict(pairs[1:]))
    assert model.predict([]).shape == (0, 3)


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize(
    "settings", [{}, {"fanouts": (2,), "aggregator": "max-pool"}, {"fanouts": ()}, {"sampler": "walk", "walks": 9}]
)
def test_an_existing_link_scores_as_on_the_whole_graph_without_its_fold(train, directed, settings):
    random = np.random.default_rng(0)
    source = np.tile(np.arange(1500), 4)
    target, x = (source + random.choice([-4, -2, 1, 3, 5], 6000)) % 1500, random.standard_normal((1500, 4))
    model = train(LinkPredictor, Graph.from_arrays(source, target, x, directed=directed), **settings)
    for pair in np.c_[source, target][:1500:300, None]:
        kept = fold_of(source, target) != fold_of(*pair.T)
        without = Graph.from_arrays(source[kept], target[kept], x, directed=directed)
        assert model.predict(pair).equals(model.predict(pair, graph=without))
