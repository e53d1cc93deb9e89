"""All that the page says about one node."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from pydantic import BaseModel

from hopsage.arrays import Ints
from hopsage.models.answering.linker import Linker
from hopsage.models.answering.scenes import Scene
from hopsage.ranking.methods import METHODS
from hopsage.sampling.block import Bags
from hopsage.sampling.samplers import Walks
from hopsage.server.explorer.atlas import Atlas
from hopsage.server.explorer.cards import Card, Deck

_LISTED, _AROUND, _HISTORY, _REASONS = 10, 14, 30, 5
_WALKS, _WALK_LENGTH = 2000, 3


class Column(BaseModel):
    name: str
    relation: str | None = None
    cards: list[Card]


class View(BaseModel):
    card: Card
    facts: dict[str, str]
    lists: list[Column]
    neighbors: list[Card] = []
    """Those that random walks visit most, with their shares."""
    history: list[Card] = []
    """A user's items or an item's users, latest first."""
    labels: dict[str, float] = {}


class Why(BaseModel):
    history: list[Card]
    """With how far the score falls without each."""
    signals: dict[str, float]


def deck_of(model: Any, name: str) -> Deck:
    return Deck(model, model.graph.of_type(name))


def view_of(deck: Deck, id: str, atlas: Atlas) -> View:
    places = deck.places([id])
    own = _for_recommender(deck, places) if deck.model.kind == "recommender" else _for_graph_model(deck, places, atlas)
    return View(card=deck.cards(places)[0], facts=deck.facts(places), **own)


def why(model: Any, user_id: str, item_id: str) -> Why:
    rows = model.catalogue.explain(user_id, item_id).to_pylist()
    history = [row for row in rows if row["kind"] == "history"][:_REASONS]
    signals = sorted((row for row in rows if row["kind"] == "signal"), key=lambda row: -abs(row["contribution"]))
    return Why(
        history=_item_cards(deck_of(model, "item"), history, "contribution"),
        signals={row["name"]: row["contribution"] for row in signals[:_REASONS]},
    )


def _for_recommender(deck: Deck, places: Ints) -> dict[str, Any]:
    catalogue, kind, items = deck.model.catalogue, deck.nodes.name, deck_of(deck.model, "item")
    usable = {"content": bool(catalogue.known.content), "profile": kind == "user" and catalogue.ranker.profile}
    lists = []
    for method in (method for method in METHODS if usable.get(method, True)):
        (rows,) = catalogue.lists_for(kind, deck.nodes.ids.take(places), _LISTED, {"method": method})
        own = [row for row in rows if method in (row["source"], "blend")]  # without the popular items that fill it
        lists.append(Column(name=method, cards=_item_cards(items, own, "score")))
    _, ends, _ = deck.model.graph.adjacency.read(deck.nodes.rows_at(places))
    others = deck_of(deck.model, "user") if kind == "item" else items
    history = others.cards(np.fromiter(dict.fromkeys(ends[::-1][:_HISTORY]), np.int64) - others.nodes.start)
    return {"lists": lists, "history": history, "neighbors": _neighbors(deck, places) if kind == "item" else []}


def _for_graph_model(deck: Deck, places: Ints, atlas: Atlas) -> dict[str, Any]:
    sample, neighbors, labels = atlas.map_of(deck), _neighbors(deck, places), {}
    mapped, cosines = deck.nodes.find(sample.ids), sample.vectors @ deck.vectors(places)[0]
    order = np.argsort(-cosines)
    nearest = order[(mapped[order] >= 0) & (mapped[order] != places[0])][:_LISTED]
    lists = [
        *_proposals(deck, places),
        Column(name="nearest", cards=deck.cards(mapped[nearest], cosines[nearest].tolist())),
        Column(name="visited", cards=neighbors[:_LISTED]),
    ]
    if deck.is_labelled:
        (chances,), classes = deck.chances(places), deck.model.classes
        labels = {str(classes[at]): chances[at] for at in np.argsort(-chances)[:_REASONS]}
    return {"lists": lists, "neighbors": neighbors, "labels": labels}


def _proposals(deck: Deck, places: Ints) -> Iterator[Column]:
    """For each relation that the model predicts from this type."""
    model, graph = deck.model, deck.model.graph
    for number, key in enumerate(graph.keys if model.kind == "link-predictor" else []):
        if key.source == deck.nodes.name and model.trained.extras["relation"] in (None, number):
            _, best = next(Linker.of(Scene(model.trained, graph), key).proposals(deck.nodes.rows_at(places), _LISTED))
            yield Column(name="proposed", relation=key.name if graph.typed else None, cards=_cards(model, best))


def _neighbors(deck: Deck, places: Ints) -> list[Card]:
    graph = deck.model.graph
    walks = Walks(_WALKS, _WALK_LENGTH, stride=graph.stride)
    return _cards(deck.model, walks(graph.adjacency, deck.nodes.rows_at(places), _AROUND, 0))


def _cards(model: Any, found: Bags) -> list[Card]:
    """Of rows of any types, heaviest first."""
    cards = [
        card
        for nodes, at in model.graph.by_type(found.places)
        for card in Deck(model, nodes).cards(found.places[at] - nodes.start, found.weights[at].tolist())
    ]
    return sorted(cards, key=lambda card: -(card.value or 0))


def _item_cards(items: Deck, rows: list[dict[str, Any]], value: str) -> list[Card]:
    return items.cards(items.places([str(row["item_id"]) for row in rows]), [row[value] for row in rows])
