import numpy as np
import pytest

from hopsage import Graph
from hopsage.features.schema import FeatureSchema
from hopsage.inference.layerwise import outputs_of, outputs_of_all
from hopsage.inference.view import View
from hopsage.nn.aggregators import AGGREGATORS
from hopsage.nn.inputs import Inputs, Part
from hopsage.nn.network import Network, Shape
from hopsage.settings import Settings

NODES = 5000  # more than one chunk


@pytest.fixture(scope="module")
def graph():
    random = np.random.default_rng(0)
    return Graph.from_arrays(*random.integers(NODES, size=(2, 2 * NODES)), random.standard_normal((NODES, 5)))


def parts(graph, **given):
    settings, columns = (
        Settings.of(hidden=8, fanouts=[3, 2], precision="fp32", walks=10, **given),
        graph.subjects.columns,
    )
    network = Network(Shape(5, 0, NODES), settings)
    inputs = Inputs.of([Part(FeatureSchema.fit(columns), columns, graph.rows())], len(columns), network.dtype)
    view = View.of(graph.edges, graph.adjacency, inputs, settings)
    return network, view.inputs, view.sampled(7)


@pytest.mark.parametrize(
    ("form", "sampler"), [("plain", "uniform"), ("residual", "walk"), ("linear", "weighted"), ("diffusion", "uniform")]
)
@pytest.mark.parametrize("aggregator", AGGREGATORS)
def test_the_whole_pass_agrees_with_a_minibatch(graph, aggregator, form, sampler):
    network, inputs, neighborhoods = parts(graph, aggregator=aggregator, form=form, sampler=sampler, id_vectors=False)
    rows = np.array([4999, 3, 4100, 3])
    blocks = neighborhoods.blocks(rows, reindex_all=not network.reads_table)
    few = outputs_of(network, inputs.take(blocks[0].sources), blocks)
    np.testing.assert_allclose(outputs_of_all(network, inputs, neighborhoods)[rows], few, atol=1e-5)


def test_each_node_is_projected_once_for_each_layer(graph, monkeypatch):
    network, inputs, neighborhoods = parts(graph, aggregator="importance", form="plain")
    projected = []
    for layer in (convolution.pooling for convolution in network.layers):
        monkeypatch.setattr(layer, "project", lambda h, project=layer.project: projected.append(len(h)) or project(h))
    outputs_of_all(network, inputs, neighborhoods)
    assert projected == [NODES, NODES]
