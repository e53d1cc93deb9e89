"""What graph models answer."""

from typing import TYPE_CHECKING, Annotated, Any, Literal, cast

import pyarrow as pa
from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field

from hopsage.errors import HopsageError
from hopsage.models.graphs.pretrained import already_embedded
from hopsage.models.living.replay import Tables
from hopsage.server.answers import Items, answer
from hopsage.server.live import Live
from hopsage.server.pretrained import with_vectors
from hopsage.server.shapes import MOST_IDS, GraphName, Id, Ids, K, Rows, Shape, Text

if TYPE_CHECKING:
    import pandas as pd

Threshold = Annotated[float | None, Field(ge=0, le=1, description="Where a node may have several labels.")]


class Asked(Shape):
    unknown: Literal["error", "skip"] = Field("error", description="What to do with an unknown node id.")
    graph: GraphName = None

    def keywords(self, *own: str) -> dict[str, Any]:
        """All that was given, but for a route's `own` arguments."""
        return self.model_dump(exclude={"graph", *own}, exclude_none=True)


class ForNodes(Asked):
    node_id: list[Text] = Field(min_length=1, max_length=MOST_IDS, description="Repeat it for several nodes.")


class ForVectors(ForNodes):
    node_type: Text | None = None


class ForLabels(ForNodes):
    threshold: Threshold = None


class AsIfAdded(Asked):
    ids: Ids = Field(min_length=1)
    edges: Rows | dict[Text, Rows] | None = Field(None, description="By relation, if the graph has several.")
    nodes: Rows | dict[Text, Rows] | None = Field(None, description="By type, if the graph has several.")
    threshold: Threshold = None


class ForPair(Asked):
    source: Text
    target: Text
    relation: Text | None = None


class ForPairs(Asked):
    pairs: Rows = Field(max_length=MOST_IDS, examples=[[{"source": "a", "target": "b"}]])
    relation: Text | None = None


class ForLinks(Asked):
    node_id: Text
    k: K = 20
    relation: Text | None = None


class Vector(BaseModel):
    node_id: Id
    vector: list[float]


class Label(BaseModel):
    node_id: Id
    label: Any
    probability: float


class Link(BaseModel):
    source: Id
    target: Id
    score: float


class Proposal(Link):
    rank: int


def prediction_routes(live: Live) -> APIRouter:
    router = APIRouter(tags=["predictions"])

    def ask(method: str, ids: list[Any], asked: Asked, **tables: Any) -> Response:
        model, keywords = live.model, asked.keywords("node_id", "ids", *tables)
        given = with_vectors(cast(Tables, tables), model, live.images)
        with already_embedded():
            return _rows_of(getattr(model, method)(node_ids(model, ids, asked.graph), **given, **keywords))

    def score(pairs: list[dict[str, Any]], asked: Asked) -> Response:
        model = live.model
        within = {} if asked.graph is None else {_graph_column(model): asked.graph}
        return _rows_of(model.predict([within | pair for pair in pairs], **asked.keywords("pairs", "source", "target")))

    @router.get("/embed", response_model=Items[Vector])
    def embed(asked: Annotated[ForVectors, Query()]) -> Response:
        """Vectors of length 1."""
        return ask("embeddings", asked.node_id, asked)

    if live.model.kind == "classifier":

        @router.get("/predict", response_model=Items[Label])
        def predict(asked: Annotated[ForLabels, Query()]) -> Response:
            return ask("predict", asked.node_id, asked)

        @router.post("/predict", response_model=Items[Label])
        def predict_as_if(asked: AsIfAdded) -> Response:
            """As if `edges` and `nodes` were added. Nothing is stored."""
            return ask("predict", asked.ids, asked, edges=asked.edges, nodes=asked.nodes)

    if live.model.kind == "link-predictor":

        @router.get("/predict", response_model=Items[Link])
        def score_pair(asked: Annotated[ForPair, Query()]) -> Response:
            return score([{"source": asked.source, "target": asked.target}], asked)

        @router.post("/predict", response_model=Items[Link])
        def score_pairs(asked: ForPairs) -> Response:
            return score(asked.pairs, asked)

        @router.get("/propose", response_model=Items[Proposal])
        def propose(asked: Annotated[ForLinks, Query()]) -> Response:
            """A node's best new links."""
            return ask("propose", [asked.node_id], asked)

    return router


def node_ids(model: Any, ids: list[Any], graph: str | None) -> list[Any]:
    return [(graph, id) for id in ids] if graph is not None and _graph_column(model) else ids


def _graph_column(model: Any) -> str:
    if (column := model.graph.subjects.graph_column) is None:
        raise HopsageError("The model has one graph. Leave out the parameter graph.")
    return str(column)


def _rows_of(frame: "pd.DataFrame") -> Response:
    return answer({"items": pa.Table.from_pandas(frame, preserve_index=False).to_pylist()})
