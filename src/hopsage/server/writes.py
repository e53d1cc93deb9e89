"""Routes that change the model. Each answers once its change is on the disk."""

from typing import Annotated, Any

from fastapi import APIRouter, Body, Path, Security
from fastapi.security import HTTPBearer
from pydantic import BaseModel, Field

from hopsage.models.living.replay import Change, Removal, Update
from hopsage.server.answers import WRITE_FAULTS
from hopsage.server.batching import Batcher
from hopsage.server.live import Live
from hopsage.server.predictions import node_ids
from hopsage.server.shapes import GraphName, Rows, Text

TOKEN = Security(HTTPBearer(auto_error=False, description="The value of HOPSAGE_TOKEN."))
"""For OpenAPI. The guard is what checks it."""

PathId = Annotated[str, Path(min_length=1, max_length=2000, description="It may hold slashes.")]


class Written(BaseModel):
    version: int = Field(description="The model version that holds the change, in its files or its log.")


def _rows(**example: Any) -> Any:
    return Body(examples=[[example]])


def write_routes(live: Live) -> APIRouter:
    router = APIRouter(tags=["writes"], dependencies=[TOKEN], responses=WRITE_FAULTS)
    writer = Batcher[None, Change, int](lambda _, changes: live.write(changes), lanes=1)

    async def made(change: Change) -> Written:
        return Written(version=await writer.ask(None, change))

    if live.model.kind == "recommender":

        @router.post("/interactions")
        async def add_interactions(rows: Annotated[Rows, _rows(user_id="u1", item_id="i7")]) -> Written:
            """New users and items are added with them."""
            return await made(Update(update={"interactions": rows}))

        @router.post("/items")
        async def update_items(rows: Annotated[Rows, _rows(item_id="i7", price=12.5)]) -> Written:
            """Add items, or change the columns given for known ones."""
            return await made(Update(update={"items": rows}))

        @router.post("/users")
        async def update_users(rows: Annotated[Rows, _rows(user_id="u1", country="NO")]) -> Written:
            """Add users, or change the columns given for known ones."""
            return await made(Update(update={"users": rows}))

        @router.delete("/items/{id:path}")
        async def remove_item(id: PathId) -> Written:
            return await made(Removal(remove={"items": [id]}))

        @router.delete("/users/{id:path}")
        async def remove_user(id: PathId) -> Written:
            """This saves a new version, so that the user is in no stored file when it answers."""
            return await made(Removal(remove={"users": [id]}))

        return router

    @router.post("/edges")
    async def add_edges(rows: Annotated[Rows, _rows(source="a", target="b")], relation: Text | None = None) -> Written:
        """New nodes are added with them. Name the `relation` if the graph has several."""
        return await made(Update(update={"edges": rows if relation is None else {relation: rows}}))

    @router.post("/nodes")
    async def update_nodes(rows: Annotated[Rows, _rows(node_id="a", age=3)], node_type: Text | None = None) -> Written:
        """Add nodes, or change the columns given for known ones. Name the `node_type` if the graph has several."""
        return await made(Update(update={"nodes": rows if node_type is None else {node_type: rows}}))

    @router.delete("/nodes/{id:path}")
    async def remove_node(id: PathId, node_type: Text | None = None, graph: GraphName = None) -> Written:
        return await made(Removal(remove={"nodes": node_ids(live.model, [id], graph)}, node_type=node_type))

    return router
