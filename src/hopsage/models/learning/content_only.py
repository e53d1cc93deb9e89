"""A recommender from items alone. It has no network: its vectors are a projection of the items' content."""

from hopsage.errors import HopsageError
from hopsage.models.graphs.columns import prepare
from hopsage.models.graphs.graph import Graph
from hopsage.models.living.lineage import Lineage
from hopsage.models.stored.trained import Trained
from hopsage.ranking.content import Content
from hopsage.ranking.knowledge import Knowledge
from hopsage.ranking.methods import Ranker
from hopsage.ranking.scorer import Scorer
from hopsage.sampling.events import Events
from hopsage.search.index import Index
from hopsage.settings import Settings


def from_content(graph: Graph, settings: Settings) -> Trained:
    graph, schema, report = prepare(graph, settings)
    if not (content := Content.of(schema.nodes["item"], graph.subjects.columns)):
        reasons = (
            "; ".join(f"{name}: {why}" for name, why in schema.nodes["item"].unused.items()) or "there are only ids"
        )
        raise HopsageError(f"With no interactions, the items need a feature, and have none ({reasons}).")
    outputs = {"item": (vectors := content.sketch(settings.hidden))}
    index = Index.build(vectors, settings.index, settings.random_state)
    events = Events(repeats=settings.repeats)
    known = Knowledge.of(graph.edges, graph.adjacency, events, vectors, None, content, index)
    ranker = Ranker(known, Scorer.untrained(), Scorer.untrained(), settings.random_state)
    return Trained(settings, graph, schema, {}, [], outputs, {}, {}, report, Lineage.of(outputs), ranker)
