"""The public recommender."""

from collections.abc import Callable, Iterable
from os import PathLike
from typing import TYPE_CHECKING, Any, Literal, Self, Unpack

import pyarrow as pa

from hopsage.arrays import State
from hopsage.errors import HopsageError
from hopsage.models.catalogue import Catalogue, ListOptions
from hopsage.models.graph import Graph
from hopsage.settings import Settings
from hopsage.storage import folder
from hopsage.tables.layout import Layout
from hopsage.tables.read import Table

if TYPE_CHECKING:
    import pandas as pd

    from hopsage.training.progress import Progress


class Recommender:
    """PinSage, from a table of who engaged with what.

    Keywords are settings, such as `hidden=128` or `preset="paper"`. The names of columns, such as `user_col=`, may
    be given here or to `fit`.
    """

    def __init__(self, **settings: Any) -> None:
        self._layout = {name: settings.pop(name) for name in vars(Layout()) if name in settings}
        self.settings = Settings.of(**settings)
        self._catalogue: Catalogue | None = None

    def __repr__(self) -> str:
        return f"Recommender({self._catalogue.graph if self._catalogue else 'not fitted'})"

    def fit(
        self,
        interactions: Table | Graph,
        items: Table | None = None,
        *,
        callback: "Callable[[Progress], object] | None" = None,
        **layout: Any,
    ) -> Self:
        """Learn from interactions, and from the columns of `items` if given. `callback` is called after each step."""
        from hopsage.models.fitting import fit_catalogue  # brings PyTorch, which answering does without

        if not isinstance(interactions, Graph):
            interactions = Graph.from_interactions(interactions, items, **self._layout | layout)
        elif items is not None or layout:
            raise HopsageError("A Graph already holds its items and columns. Give them to Graph.from_interactions.")
        self._catalogue = fit_catalogue(interactions, self.settings, callback)
        return self

    def recommend(self, user_ids: Any = None, k: int = 20, **options: Unpack[ListOptions]) -> "pd.DataFrame":
        """A list for each user, or for every user: user_id, item_id, score, rank, source.

        An unknown user gets popular items.
        """
        return _frame(self.catalogue.recommend(user_ids, k, options))

    def recommend_for(self, history: Any, k: int = 20, **options: Unpack[ListOptions]) -> "pd.DataFrame":
        """A list for a visitor who is known only by some item ids, oldest first: item_id, score, rank, source."""
        return _frame([self.catalogue.recommend_for(history, k, options)])

    def similar_items(self, item_ids: Any = None, k: int = 20, **options: Unpack[ListOptions]) -> "pd.DataFrame":
        """Related items for each item, or for every item: query_item_id, item_id, score, rank, source."""
        return _frame(self.catalogue.similar_items(item_ids, k, options))

    def embeddings(self, of: Literal["items", "users"] = "items") -> "pd.DataFrame":
        """item_id or user_id, and vector. Vectors have length 1, and a score is the dot product of two."""
        return _frame(self.catalogue.embeddings(of))

    @property
    def graph(self) -> Graph:
        return self.catalogue.graph

    @property
    def catalogue(self) -> Catalogue:
        """What was learned. It answers in batches of Arrow tables, for results too large to hold."""
        if self._catalogue is None:
            raise HopsageError("This Recommender has not been trained. Call fit first, or open one with hopsage.load.")
        return self._catalogue

    def save(self, path: str | PathLike[str]) -> None:
        """Write a model folder. Whatever happens, it holds the old model or the new one, whole."""
        folder.save(path, {"model": "recommender", "settings": self.settings.model_dump(), **self.catalogue.state()})

    @classmethod
    def from_state(cls, state: State) -> Self:
        model = cls(**state["settings"])
        model._catalogue = Catalogue.from_state(state)
        return model


def _frame(tables: Iterable[pa.Table]) -> "pd.DataFrame":
    frame: pd.DataFrame = pa.concat_tables(tables).to_pandas()
    return frame
