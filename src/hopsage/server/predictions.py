"""What graph models answer."""

from collections.abc import Awaitable, Callable
from functools import partial
from itertools import accumulate, pairwise
from typing import Annotated, Any, cast

import pyarrow as pa
from fastapi import APIRouter, Query, Response
from pydantic_core import to_json

from hopsage.errors import HopsageError
from hopsage.models.answering.scenes import Scene
from hopsage.models.graphs.pretrained import already_embedded
from hopsage.models.living.replay import Tables
from hopsage.server.answers import Items, answer
from hopsage.server.batching import Batcher
from hopsage.server.graph_shapes import (
    AsIfAdded,
    Asked,
    ForLabels,
    ForLinks,
    ForPair,
    ForPairs,
    ForVectors,
    Label,
    LabelOptions,
    Link,
    LinkOptions,
    Proposal,
    Vector,
    VectorOptions,
)
from hopsage.server.live import Live
from hopsage.server.pretrained import with_vectors
from hopsage.server.shortcut import Shortcut
from hopsage.tables.layout import Layout

type Answering = Callable[[Any, list[Any], Any], pa.Table]
"""From a model, some nodes or pairs, and the rest of a request."""
_QUESTIONS = {"node_id", "source", "target"}
"""Requests that differ only in these can share a batch."""


def prediction_routes(live: Live) -> tuple[APIRouter, dict[str, Shortcut]]:
    router = APIRouter(tags=["predictions"])
    # A pair that is an edge already needs the network, and takes far longer than the others.
    batcher = Batcher(partial(_bodies, live), lanes=1, steady=lambda key: key[0] is not _scores)

    def for_node(table_for: Answering, options: Asked, id: str) -> Awaitable[bytes]:
        return batcher.ask((table_for, options), [id])

    def for_pair(options: Asked, source: str, target: str) -> Awaitable[bytes]:
        return batcher.ask((_scores, options), [{"source": source, "target": target}])

    shortcuts = {"/embed": Shortcut(("node_id",), VectorOptions, partial(for_node, _vectors))}

    async def batched(table_for: Answering, questions: list[Any], asked: Asked) -> Response:
        key = table_for, asked.model_copy(update=dict.fromkeys(asked.model_fields_set & _QUESTIONS))
        return Response(await batcher.ask(key, questions), media_type="application/json")

    @router.get("/embed", response_model=Items[Vector])
    async def embed(asked: Annotated[ForVectors, Query()]) -> Response:
        """Vectors of length 1."""
        return await batched(_vectors, asked.node_id, asked)

    if live.model.kind == "classifier":
        shortcuts["/predict"] = Shortcut(("node_id",), LabelOptions, partial(for_node, _labels))

        @router.get("/predict", response_model=Items[Label])
        async def predict(asked: Annotated[ForLabels, Query()]) -> Response:
            return await batched(_labels, asked.node_id, asked)

        @router.post("/predict", response_model=Items[Label])
        def predict_as_if(asked: AsIfAdded) -> Response:
            """As if `edges` and `nodes` were added. Nothing is stored."""
            model = live.model
            given = with_vectors(cast(Tables, {"edges": asked.edges, "nodes": asked.nodes}), model, live.images)
            with already_embedded():
                scene = model.scene(None, given["edges"], given["nodes"], {})
                labels = model.label_table(
                    scene, node_ids(model, asked.ids, asked.graph), asked.threshold, asked.unknown
                )
            return answer({"items": labels.to_pylist()})

    if live.model.kind == "link-predictor":
        shortcuts["/predict"] = Shortcut(("source", "target"), LinkOptions, for_pair)

        @router.get("/predict", response_model=Items[Link])
        async def score_pair(asked: Annotated[ForPair, Query()]) -> Response:
            return await batched(_scores, [{"source": asked.source, "target": asked.target}], asked)

        @router.post("/predict", response_model=Items[Link])
        def score_pairs(asked: ForPairs) -> Response:
            return answer({"items": _scores(live.model, asked.pairs, asked).to_pylist()})

        @router.get("/propose", response_model=Items[Proposal])
        def propose(asked: Annotated[ForLinks, Query()]) -> Response:
            """A node's best new links."""
            model = live.model
            ids = node_ids(model, [asked.node_id], asked.graph)
            tables = model.proposal_tables(_own_scene(model), ids, asked.k, asked.relation, asked.unknown)
            return answer({"items": pa.concat_tables(tables).to_pylist()})

    return router, shortcuts


def _bodies(live: Live, key: tuple[Answering, Asked], requests: list[list[Any]]) -> list[bytes | Exception]:
    found = _answers(live.model, key, requests)
    return [rows if isinstance(rows, Exception) else to_json({"items": rows}, inf_nan_mode="null") for rows in found]


def _answers(model: Any, key: tuple[Answering, Asked], requests: list[list[Any]]) -> list[list[Any] | Exception]:
    """The rows for each request, found in one go unless some question has no row or may have several."""
    table_for, asked = key

    def alone(questions: list[Any]) -> list[Any] | Exception:
        try:
            return list(table_for(model, questions, asked).to_pylist())
        except HopsageError as error:
            return error

    bounds = [*accumulate(map(len, requests), initial=0)]
    if len(requests) > 1 and not (table_for is _labels and model.trained.extras["several"]):
        rows = alone([*request for request in requests])
        if isinstance(rows, list) and len(rows) == bounds[-1]:
            return [rows[start:end] for start, end in pairwise(bounds)]
    return [*map(alone, requests)]


def _vectors(model: Any, ids: list[Any], asked: VectorOptions) -> pa.Table:
    ids = node_ids(model, ids, asked.graph)
    return pa.concat_tables(model.vector_tables(_own_scene(model), ids, asked.node_type, None, asked.unknown))


def _labels(model: Any, ids: list[Any], asked: LabelOptions) -> pa.Table:
    return model.label_table(_own_scene(model), node_ids(model, ids, asked.graph), asked.threshold, asked.unknown)


def _scores(model: Any, pairs: list[dict[str, Any]], asked: LinkOptions) -> pa.Table:
    within = {} if asked.graph is None else {_graph_column(model): asked.graph}
    pairs = [within | pair for pair in pairs]
    return model.score_table(_own_scene(model), pairs, asked.relation, asked.unknown, Layout())


def _own_scene(model: Any) -> Scene:
    return Scene(trained := model.trained, trained.graph)


def node_ids(model: Any, ids: list[Any], graph: str | None) -> list[Any]:
    return [(graph, id) for id in ids] if graph is not None and _graph_column(model) else ids


def _graph_column(model: Any) -> str:
    if (column := model.graph.subjects.graph_column) is None:
        raise HopsageError("The model has one graph. Leave out the parameter graph.")
    return str(column)
