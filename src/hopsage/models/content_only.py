"""A recommender from items alone. It has no network: its vectors are a projection of the items' content."""

from hopsage.errors import HopsageError
from hopsage.models.catalogue import extras_of
from hopsage.models.columns import prepare
from hopsage.models.graph import Graph
from hopsage.models.trained import Trained
from hopsage.ranking.content import Content
from hopsage.ranking.knowledge import Knowledge
from hopsage.ranking.scorer import Scorer
from hopsage.settings import Settings


def from_content(graph: Graph, settings: Settings) -> Trained:
    graph, schema, report = prepare(graph, settings)
    if not (content := Content.of(schema, graph.subjects.columns)):
        reasons = "; ".join(f"{name}: {why}" for name, why in schema.unused.items()) or "there are only ids"
        raise HopsageError(f"With no interactions, the items need a feature, and have none ({reasons}).")
    known = Knowledge.of(graph.edges, graph.adjacency, content.sketch(settings.hidden), None, content)
    extras = extras_of(known, Scorer.untrained(), Scorer.untrained())
    return Trained(settings, graph, schema, {}, [], known.vectors, extras, {}, report)
