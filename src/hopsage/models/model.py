"""What the public models share."""

import threading
from collections.abc import Callable
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, Self

from hopsage.console import compiling, say
from hopsage.errors import HopsageError
from hopsage.models.graphs.graph import Graph
from hopsage.models.graphs.nodes import Unknown
from hopsage.models.graphs.sources import Tables
from hopsage.models.living import updating
from hopsage.models.living.carrying import only_new, without_removed
from hopsage.models.stored.trained import Trained
from hopsage.presets import Kind, names_for, recipes
from hopsage.settings import Settings
from hopsage.storage.position import Position
lazy from hopsage.models.learning.continuing import keep_changeable
lazy from hopsage.models.stored.saving import save

writing = threading.RLock()
"""Changes take turns. Readers never wait: each keeps the graph that it found, though a vector may move."""


class Model:
    kind: ClassVar[Kind]

    def __init__(self, **settings: Any) -> None:
        self._given, self._first = settings, recipes(self.kind, settings)[0]
        compiling.model_is_verbose = self._first.verbose
        self._trained: Trained | None = None
        self.origin: Position | None = None
        """Where in its folder's history a loaded model stands."""
        self.trained_further = False
        """Since then."""
        self.saves: dict[Path, Position] = {}

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._trained.graph if self._trained else 'not fitted'})"

    def __copy__(self) -> Self:
        """A change writes vectors in place, so a copy needs its own."""
        twin = object.__new__(type(self))
        with writing:
            vars(twin).update(vars(self), saves=dict(self.saves), _trained=self._trained and self._trained.copied())
        return twin

    @property
    def settings(self) -> Settings:
        """After `fit`, those of the recipe that it kept."""
        return self._trained.settings if self._trained else self._first

    @property
    def graph(self) -> Graph:
        return self.trained.graph

    @property
    def trained(self) -> Trained:
        if self._trained is None:
            name = type(self).__name__
            raise HopsageError(f"This {name} has not been trained. Call fit first, or open one with hopsage.load.")
        return self._trained

    @property
    def version(self) -> int:
        """That the model was last loaded from or saved as. 0 if it never was."""
        return self.trained.lineage.version

    def refresh(self) -> Self:
        """Embed every node again, with the same weights. It works in place."""
        return self._change(lambda trained: (updating.refreshed(trained), []), False)

    def warm(self) -> Self:
        """Pay now what the first change would: importing PyTorch, and making room for the model to grow."""
        return self._change(lambda trained: (updating.warmed(trained), []), False)

    def save(self, path: str | PathLike[str]) -> None:
        """Write a model folder. Whatever happens, it holds the old model or the new one, whole."""
        save(self, path)

    def saved_as(self, version: int) -> None:
        self._trained = replace(self.trained, lineage=self.trained.lineage.saved_as(version))

    def _fitted(self, trained: Trained) -> Self:
        self._trained, self.origin, self.saves = trained, None, {}
        return self

    def _remove(self, ids: dict[str, Any], unknown: Unknown, verbose: bool | None) -> Self:
        def without(trained: Trained) -> tuple[Trained, list[str]]:
            places = {
                name: trained.graph.nodes[name].places(own, unknown) for name, own in ids.items() if own is not None
            }
            return updating.removed(trained, {name: own[own >= 0] for name, own in places.items()})

        return self._change(without, verbose)

    def _continue(self, tables: Tables, options: dict[str, Any], train: Callable[[Trained], Trained]) -> Self:
        """It works on a copy, so that the model stays as it was unless the training succeeds."""

        def longer(trained: Trained) -> tuple[Trained, list[str]]:
            fresh, notes = updating.updated(trained.copied(), only_new(without_removed(tables, trained), trained.graph))
            return (fresh := train(fresh)), [*notes, fresh.report[-1]]

        keep_changeable(options, self.settings)
        self._change(longer, options.get("verbose")).trained_further = True
        return self

    def _change(self, change: Callable[[Trained], tuple[Trained, list[str]]], verbose: bool | None) -> Self:
        with writing:
            self._trained, notes = change(self.trained)
        if self.settings.verbose if verbose is None else verbose:
            say(*notes)
        return self

    @classmethod
    def restored(cls, trained: Trained) -> Self:
        model = cls(**{name: getattr(trained.settings, name) for name in names_for(cls.kind)})
        model._trained = trained
        return model
