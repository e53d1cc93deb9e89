"""What `fit` learns, for any kind of model, and the base of the public classes."""

from dataclasses import dataclass
from os import PathLike
from typing import Any, ClassVar, Self

from hopsage.arrays import Floats, State
from hopsage.errors import HopsageError
from hopsage.features.schema import FeatureSchema
from hopsage.models.graph import Graph
from hopsage.presets import Kind, names_for, recipes
from hopsage.settings import Settings
from hopsage.storage import folder


@dataclass(frozen=True)
class Trained:
    settings: Settings
    graph: Graph
    schema: FeatureSchema
    shape: State
    networks: list[State]
    """The weights of each, and the changes to `settings` that it was built with. A classifier may average several."""
    outputs: Floats
    """For each node with features: its vector, or its class scores. Answering from these needs no PyTorch."""
    extras: State
    """What only one kind of model has."""
    training: State
    report: list[str]
    """What `fit` said."""

    def state(self) -> State:
        return vars(self) | {name: getattr(self, name).state() for name in ("settings", "graph", "schema")}

    @classmethod
    def from_state(cls, state: State) -> Self:
        parts: State = {
            "settings": Settings.of(**state["settings"]),
            "graph": Graph.from_state(state["graph"]),
            "schema": FeatureSchema.from_state(state["schema"]),
        }
        return cls(**state | parts)


class Model:
    kind: ClassVar[Kind]

    def __init__(self, **settings: Any) -> None:
        self._given, self._first = settings, recipes(self.kind, settings)[0]
        self._trained: Trained | None = None

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._trained.graph if self._trained else 'not fitted'})"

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

    def save(self, path: str | PathLike[str]) -> None:
        """Write a model folder. Whatever happens, it holds the old model or the new one, whole."""
        folder.save(path, {"model": self.kind, **self.trained.state()})

    @classmethod
    def restored(cls, trained: Trained) -> Self:
        model = cls(**{name: getattr(trained.settings, name) for name in names_for(cls.kind)})
        model._trained = trained
        return model
