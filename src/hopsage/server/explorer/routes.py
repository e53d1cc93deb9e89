"""The page's files, and the routes that only it calls."""

from copy import copy
from importlib.resources import files
from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, HTTPException, Query, Request, Response
from fastapi.responses import FileResponse
from pydantic import BaseModel

from hopsage.server.explorer.atlas import Atlas
from hopsage.server.explorer.cards import Card, Deck
from hopsage.server.explorer.views import Column, View, Why, deck_of, view_of, why
from hopsage.server.live import Live
from hopsage.server.pictures import file_inside
from hopsage.server.shapes import Text

_MEDIA = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
_PICTURES = {f".{name}": f"image/{name}" for name in ("jpeg", "png", "gif", "webp", "bmp", "avif")}
_PICTURES[".jpg"] = "image/jpeg"
"""No SVG, which can hold a script."""
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "private, no-cache",
}
PAGE_FILES = {
    "/" if file.name == "index.html" else f"/page/{file.name}": file
    for file in (files("hopsage.server.explorer") / "page").iterdir()
}
_FOUND = 16


class About(BaseModel):
    kind: str
    version: int
    counts: dict[str, int]
    """Of nodes, by type."""
    pictures: bool


class Scatter(BaseModel):
    cards: list[Card]
    points: list[list[float]]
    among: int
    """The nodes that these are a sample of."""


def page_routes() -> APIRouter:
    router = APIRouter(include_in_schema=False)

    def page_file(request: Request) -> Response:
        file = PAGE_FILES[request.scope["path"]]
        return Response(file.read_bytes(), headers=_HEADERS, media_type=_MEDIA[file.name.rpartition(".")[2]])

    for path in PAGE_FILES:
        router.get(path)(page_file)
    return router


def explorer_routes(live: Live) -> APIRouter:
    router, atlas = APIRouter(prefix="/explorer", tags=["explorer (may change in any release)"]), Atlas()

    def snapshot() -> Any:
        """A write replaces a model's state, so a shallow copy keeps the rows that it had."""
        return copy(live.model)

    def mapped(name: str) -> Deck:
        if (model := snapshot()).kind == "recommender" and name != "item":
            raise HTTPException(404, f"There is no map of the type {name!r}.")
        return deck_of(model, name)

    @router.get("/about")
    def about() -> About:
        model = snapshot()
        counts = {name: len(nodes.rows(None)) for name, nodes in model.graph.nodes.items()}
        return About(kind=model.kind, version=model.version, counts=counts, pictures=bool(live.images))

    @router.get("/search")
    def search(words: Annotated[str, Query(max_length=200)] = "") -> list[Column]:
        """By type. With no words, the nodes with the most edges."""
        model = snapshot()
        decks = (Deck(model, nodes) for nodes in model.graph.nodes.values())
        return [Column(name=deck.nodes.name, cards=deck.cards(deck.matching(words.strip(), _FOUND))) for deck in decks]

    @router.get("/view")
    def view(type: Text, id: Text) -> View:
        return view_of(deck_of(snapshot(), type), id, atlas)

    @router.get("/map")
    def scatter(type: Text) -> Scatter:
        drawn = atlas.map_of(deck := mapped(type))
        places = deck.nodes.find(drawn.ids)
        points = drawn.points[places >= 0].astype(np.float64).round(4)
        return Scatter(cards=deck.cards(places[places >= 0]), points=points.tolist(), among=drawn.among)

    @router.get("/places")
    def places(type: Text, id: Annotated[list[Text], Query(max_length=100)]) -> list[list[float]]:
        """Where nodes belong on the map."""
        deck = mapped(type)
        vectors = deck.vectors(deck.places(id))
        return [*atlas.map_of(deck).place(vectors).tolist()]

    @router.get("/picture", response_class=FileResponse, responses={200: {"content": {"image/*": {}}}})
    def picture(type: Text, id: Text) -> Response:
        deck = deck_of(snapshot(), type)
        (cell,) = deck.pictures(deck.places([id]))
        if (path := file_inside(live.images, cell or "")) and path.suffix.lower() in _PICTURES:
            return FileResponse(path, headers=_HEADERS, media_type=_PICTURES[path.suffix.lower()])
        raise HTTPException(404, "It has no picture in the image folder.")

    if live.model.kind == "recommender":

        @router.get("/why")
        def reasons(user_id: Text, item_id: Text) -> Why:
            return why(snapshot(), user_id, item_id)

    return router
