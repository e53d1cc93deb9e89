"""Making a graph that a model has never seen ready for it."""

from dataclasses import replace

from hopsage.console import say
from hopsage.errors import HopsageError
from hopsage.models.graphs.graph import Graph
from hopsage.models.graphs.pretrained import with_embedded
from hopsage.models.stored.trained import Trained
from hopsage.tables.columns import listed, match_column
from hopsage.tables.layout import flag


def plain(graph: Graph) -> Graph:
    if not isinstance(graph, Graph) or graph.stride > 1:
        raise HopsageError("This needs a graph of nodes. Build one with hopsage.Graph.from_tables(edges, nodes).")
    return graph


def suited(graph: Graph, trained: Trained) -> Graph:
    own, notes, types = trained.graph, list[str](), {}
    if plain(graph).adjacency.directed != own.adjacency.directed:
        raise HopsageError(f"The model was trained with directed={own.adjacency.directed}. Build this graph so too.")
    if own.edges.weight is not None and graph.edges.weight is None and len(graph.edges):
        raise HopsageError(
            "The model was trained on weighted edges, and this graph has no weights. "
            f"Give it some, or name their column with {flag('weight_col')}."
        )
    if strange := [key for key in graph.keys if key not in own.keys]:
        raise HopsageError(
            f"The model knows no relation {str(strange[0])!r}. It knows {listed([*map(str, own.keys)])}."
        )

    for name, nodes in graph.nodes.items():
        if own.nodes[name].times is not None and (nodes.times is None or graph.edges.time is None):
            raise HopsageError(
                f"The model judges each {name} at its own time. Give this graph's {name}s and edges times too."
            )
        schema = trained.schema.nodes[name]
        columns, told = with_embedded(nodes.columns, nodes.folder, schema.embedded, trained.settings)
        types[name], notes = nodes.with_columns(columns), notes + told
        missing = [column for column in schema.kinds if not match_column(columns.column_names, column)]
        if missing and len(missing) == len(schema.kinds):
            raise HopsageError(
                f"This graph's {name}s have none of the model's features: {listed(missing)}. Give its nodes table."
            )
        if missing:
            notes.append(f"This graph's {name}s lack {listed(missing)}, so those features count as empty.")
    for relation in graph.relations:
        wanted = trained.schema.edges[relation.key].kinds
        if missing := [column for column in wanted if not match_column(relation.sheet.names, column)]:
            notes.append(f"This graph's edges lack {listed(missing)}, so those features count as empty.")
    if trained.settings.verbose:
        say(*notes)
    return replace(graph, nodes=types)
