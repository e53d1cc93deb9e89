"""Nodes as the page shows them. Ids are text, since JavaScript would round a long number."""

from dataclasses import dataclass
from functools import cached_property
from itertools import repeat
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel

from hopsage.arrays import Floats, Ints
from hopsage.features.detection import text_kinds
from hopsage.models.answering.scenes import Scene
from hopsage.models.graphs.display import picture_column, title_column
from hopsage.models.graphs.nodes import Nodes
from hopsage.tables.cells import decoded

_GLANCE, _MOST_GROUPS, _MOST_FACTS, _LONGEST = 2000, 100, 12, 300


class Card(BaseModel):
    type: str
    id: str
    title: str | None
    group: str | None
    """What gives it a colour: its predicted label, or a category."""
    picture: bool
    degree: int
    value: float | None
    """Its score or weight in the list that it stands in."""


@dataclass(frozen=True)
class Deck:
    """The cards of one type of node."""

    model: Any
    """One that no write changes meanwhile."""
    nodes: Nodes

    def places(self, ids: list[str]) -> Ints:
        """As an Arrow array, so that where there are many graphs, an id is the one text that holds both parts."""
        return self.nodes.places(pa.array(ids, pa.large_string()))

    def cards(self, places: Ints, values: list[float] | None = None) -> list[Card]:
        ids, degrees = self.nodes.ids.take(places), self.degrees(places).tolist()
        shown = self._texts(self._title, places), self._groups(places), self.pictures(places)
        return [
            Card(type=self.nodes.name, id=str(id), title=title, group=group, picture=bool(path), degree=n, value=value)
            for id, title, group, path, n, value in zip(
                ids.to_pylist(), *shown, degrees, values or repeat(None), strict=False
            )
        ]

    def degrees(self, places: Ints) -> Ints:
        degrees: Ints = self.model.graph.adjacency.degrees(self.nodes.rows_at(places))
        return degrees

    def busiest(self, count: int, places: Ints | None = None) -> Ints:
        places = self.present() if places is None else places
        return places[np.argsort(-self.degrees(places), kind="stable")[:count]]

    def present(self) -> Ints:
        return self.nodes.rows(None) - self.nodes.start

    def matching(self, words: str, count: int) -> Ints:
        """The one with this id, and then the busiest of those with every word in their title or id."""
        exact, found = self.nodes.find(pa.array([words])), self.present()
        for word in words.split():
            columns = [self.nodes.ids.take(found), *([self._column(self._title, found)] if self._title else [])]
            holds = (pc.match_substring(column.cast(pa.large_string()), word, ignore_case=True) for column in columns)
            found = found[np.any([np.asarray(mask.fill_null(False), np.bool_) for mask in holds], 0)]
        return np.concatenate([exact[exact >= 0], self.busiest(count, found[found != exact[0]])])[:count]

    def facts(self, places: Ints) -> dict[str, str]:
        """One node's columns."""
        (cells,) = self.nodes.sheet.take(places).to_pylist()
        spelled = {name: _spelled(cell) for name, cell in cells.items() if name not in (self._title, self._picture)}
        return dict([(name, text) for name, text in spelled.items() if text][:_MOST_FACTS])

    def pictures(self, places: Ints) -> list[str | None]:
        return self._column(self._picture, places).to_pylist() if self._picture else [None] * len(places)

    def vectors(self, places: Ints) -> Floats:
        trained = self.model.trained
        if trained.ranker:
            return np.asarray(trained.ranker.known.vectors[places])
        return Scene(trained, trained.graph).outputs(self.nodes.rows_at(places), vectors=True)

    @property
    def is_labelled(self) -> bool:
        return self.model.kind == "classifier" and self.model.asked_of(self.model.graph, None) is self.nodes

    def chances(self, places: Ints) -> Floats:
        return np.asarray(self.model.chances(Scene(self.model.trained, self.model.graph), self.nodes.rows_at(places)))

    def _groups(self, places: Ints) -> list[str | None]:
        if self.is_labelled and len(places):
            classes = self.model.classes
            return [str(classes[best]) for best in self.chances(places).argmax(1)]
        name, kind = self._grouping or (None, "")
        cells = self._texts(name, places)
        return [cell and cell.split(kind[-1])[0] for cell in cells] if kind.startswith("tags") else cells

    def _texts(self, name: str | None, places: Ints) -> list[str | None]:
        return [*map(_spelled, self._column(name, places).to_pylist())] if name else [None] * len(places)

    def _column(self, name: str, places: Ints) -> pa.ChunkedArray:
        return decoded(self.nodes.columns[name].take(places))

    @cached_property
    def _glance(self) -> pa.Table:
        return self.nodes.columns[:_GLANCE]

    @cached_property
    def _title(self) -> str | None:
        return title_column(self._glance)

    @cached_property
    def _picture(self) -> str | None:
        return picture_column(self._glance)

    @cached_property
    def _grouping(self) -> tuple[str, str] | None:
        """The name and kind of the column to colour by: a category with few values, or else tags."""
        kinds = text_kinds(self._glance)
        categories = (name for name, kind in kinds.items() if kind == "category")
        few = [name for name in categories if len(self._glance[name].unique()) <= _MOST_GROUPS]
        tags = [name for name, kind in kinds.items() if kind.startswith("tags")]
        return next(((name, kinds[name]) for name in (*few, *tags)), None)


def _spelled(cell: Any) -> str | None:
    """A vector is of no use to the eye."""
    if isinstance(cell, list):
        cell = ", ".join(value for value in cell if isinstance(value, str)) or None
    return None if cell is None else (f"{cell:.7g}" if isinstance(cell, float) else str(cell))[:_LONGEST]
