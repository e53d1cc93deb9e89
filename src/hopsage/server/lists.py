"""A recommender's lists."""

from functools import partial
from itertools import compress
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field
from pydantic_core import to_json

from hopsage.errors import UnknownId
from hopsage.kernels.threads import thread_count
from hopsage.ranking.filters import parse_conditions
from hopsage.server.answers import Items, answer
from hopsage.server.batching import Batcher
from hopsage.server.live import Live
from hopsage.server.shapes import MOST_IDS, Id, Ids, K, Shape, Text, Value
from hopsage.server.shortcut import Shortcut

Kind = Literal["user", "item"]
Texts = Annotated[tuple[Text, ...], Field(max_length=MOST_IDS)]
Range = dict[Literal[">", ">=", "<", "<="], Value]

_MOST_CONDITIONS = 100
_MOST_LANES = 4
"""Past this, batches only wait for the interpreter's lock."""


class Options(Shape):
    k: K = 20
    method: Literal["blend", "embedding", "walk", "content", "popular", "profile"] = "blend"
    include_seen: bool | None = Field(None, description="Whether items that the user has may be listed.")
    unknown: Literal["error", "skip"] = Field("error", description="What to do with an unknown item id.")


class Filters(Options):
    """As a query string spells them. Repeat a parameter to give several values."""

    among: Texts = Field((), description="Only these item ids.")
    exclude: Texts = Field((), description="Never these item ids.")
    where: tuple[Text, ...] = Field((), max_length=_MOST_CONDITIONS, description="Such as colour=red or price>=5.")
    max_per: str | None = Field(None, pattern=r"^.+=[0-9]{1,4}$", description="Such as brand=2, for two of a brand.")

    def options(self) -> dict[str, Any]:
        column, _, most = (self.max_per or "").rpartition("=")
        return self.model_dump(include={"method", "include_seen", "unknown"}) | {
            "among": self.among or None,
            "exclude": self.exclude or None,
            "where": parse_conditions(list(self.where)) if self.where else None,
            "max_per": (column, int(most)) if column else None,
        }


class ForUser(Filters):
    user_id: Text


class ForItem(Filters):
    item_id: Text


class ForVisitor(Options):
    history: Ids = Field(description="Item ids, oldest first.")
    among: Ids | None = None
    exclude: Ids | None = None
    where: dict[Text, Value | list[Value] | Range] | None = Field(None, max_length=_MOST_CONDITIONS)
    max_per: tuple[Text, K] | None = None


class Pair(Shape):
    user_id: Text
    item_id: Text


class Listed(BaseModel):
    item_id: Id
    score: float
    rank: int
    source: str


class Reason(BaseModel):
    kind: str
    name: str | None
    item_id: Id | None
    value: float
    contribution: float | None


def list_routes(live: Live) -> tuple[APIRouter, dict[str, Shortcut]]:
    router = APIRouter(tags=["lists"])
    lister = Batcher(partial(_bodies, live), lanes=min(thread_count(), _MOST_LANES), steady=lambda _: True)

    @router.get("/recommend", response_model=Items[Listed])
    async def recommend(asked: Annotated[ForUser, Query()]) -> Response:
        """A list for a user. An unknown user gets popular items."""
        return Response(await lister.ask(("user", asked), asked.user_id), media_type="application/json")

    @router.get("/similar", response_model=Items[Listed])
    async def similar(asked: Annotated[ForItem, Query()]) -> Response:
        """Items related to an item."""
        return Response(await lister.ask(("item", asked), asked.item_id), media_type="application/json")

    @router.post("/recommend", response_model=Items[Listed])
    def recommend_for(asked: ForVisitor) -> Response:
        """A list for a visitor who is known only by a history. Nothing is stored."""
        options = asked.model_dump(exclude={"history", "k"}, exclude_none=True)
        return answer({"items": live.model.catalogue.recommend_for(asked.history, asked.k, options).to_pylist()})

    @router.get("/explain", response_model=Items[Reason])
    def explain(asked: Annotated[Pair, Query()]) -> Response:
        """The history items and signals behind the blend's score of one item for one user."""
        return answer({"items": live.model.catalogue.explain(asked.user_id, asked.item_id).to_pylist()})

    return router, {
        "/recommend": Shortcut(("user_id",), Filters, lambda filters, id: lister.ask(("user", filters), id)),
        "/similar": Shortcut(("item_id",), Filters, lambda filters, id: lister.ask(("item", filters), id)),
    }


def _bodies(live: Live, key: tuple[Kind, Filters], ids: list[str]) -> list[bytes | Exception]:
    """The JSON answer for each id. An unknown item is set aside, so that it fails no other request."""
    (kind, filters), catalogue = key, live.model.catalogue
    known = (catalogue.items.find(ids) >= 0).tolist() if kind == "item" else [True] * len(ids)
    asked = [*compress(ids, known)]
    lists = iter(catalogue.lists_for(kind, asked, filters.k, filters.options()) if asked else [])

    def unlisted(id: str) -> bytes | UnknownId:
        return to_json({"items": []}) if filters.unknown == "skip" else UnknownId(f"Unknown item {id!r}.")

    return [to_json({"items": next(lists)}) if found else unlisted(id) for id, found in zip(ids, known, strict=True)]
