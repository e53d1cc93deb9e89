"""The public recommender."""

from typing import TYPE_CHECKING, Any, Literal, Self, Unpack

import pyarrow as pa

from hopsage.console import say
from hopsage.errors import HopsageError
from hopsage.models.catalogue import Catalogue, ListOptions
from hopsage.models.content_only import from_content
from hopsage.models.graph import Graph
from hopsage.models.results import to_frame
from hopsage.models.trained import Model
from hopsage.models.updating import with_items
from hopsage.settings import Settings
from hopsage.tables.layout import Layout, take_layout
from hopsage.tables.nodes import read_nodes
from hopsage.tables.read import Table

if TYPE_CHECKING:
    import pandas as pd

    from hopsage.models.fitting import Callback


class Recommender(Model):
    """PinSage, from a table of who engaged with what.

    Keywords are settings, such as `hidden=128` or `preset="paper"`. The names of columns, such as `user_col=`, may
    be given here or to `fit`.
    """

    kind = "recommender"

    def __init__(self, **settings: Any) -> None:
        self._layout = take_layout(settings)
        super().__init__(**settings)

    def fit(
        self,
        interactions: Table | Graph | None = None,
        items: Table | None = None,
        *,
        callback: "Callback" = None,
        **layout: Any,
    ) -> Self:
        """Learn from interactions, and from the columns of `items` if given. `callback` is called after each step.

        With items alone there is nothing to train, and the model lists by content.
        """
        if misplaced := layout.keys() & Settings.model_fields.keys():
            raise HopsageError(f"{min(misplaced)} is a setting. Give it to Recommender(...), not to fit.")
        if interactions is None and items is None:
            raise HopsageError("Give a table of interactions, a table of items, or both.")
        if interactions is None:
            self._trained = from_content(Graph.from_items(items, **self._layout | layout), self._first)
            return self
        if not isinstance(interactions, Graph):
            interactions = Graph.from_interactions(interactions, items, **self._layout | layout)
        elif items is not None or layout:
            raise HopsageError("A Graph already holds its items and columns. Give them to Graph.from_interactions.")
        elif "user" not in interactions.nodes:
            raise HopsageError("This graph has no users and items. Build one with Graph.from_interactions.")
        from hopsage.models.teaching import learn_recommendations  # brings PyTorch, which answering does without

        self._trained = learn_recommendations(interactions, self._first, callback)
        return self

    def update(self, *, items: Table | None = None, verbose: bool | None = None, **layout: Any) -> Self:
        """Add new items, which can be recommended at once, or change some columns of known ones. It works in place."""
        trained, given = self.trained, {name: value for name, value in layout.items() if value is not None}
        how = Layout.of(**{"item_col": trained.graph.subjects.id_column} | self._layout | given)
        if items is None:
            raise HopsageError("Give update a table of items.")
        self._trained, notes = with_items(trained, read_nodes(items, how, "item"))
        if self.settings.verbose if verbose is None else verbose:
            say(*notes)
        return self

    def recommend(self, user_ids: Any = None, k: int = 20, **options: Unpack[ListOptions]) -> "pd.DataFrame":
        """A list for each user, or for every user: user_id, item_id, score, rank, source.

        An unknown user gets popular items.
        """
        return to_frame(self.catalogue.recommend(user_ids, k, options))

    def recommend_for(self, history: Any, k: int = 20, **options: Unpack[ListOptions]) -> "pd.DataFrame":
        """A list for a visitor who is known only by some item ids, oldest first: item_id, score, rank, source."""
        return to_frame([self.catalogue.recommend_for(history, k, options)])

    def similar_items(self, item_ids: Any = None, k: int = 20, **options: Unpack[ListOptions]) -> "pd.DataFrame":
        """Related items for each item, or for every item: query_item_id, item_id, score, rank, source."""
        return to_frame(self.catalogue.similar_items(item_ids, k, options))

    def explain(self, user_id: Any, item_id: Any) -> "pd.DataFrame":
        """What is behind the blend's score of one item for one user: kind, name, item_id, value, contribution.

        The contributions of the `signal` rows add up to the `score` row. That of a `history` item is how far the score
        falls without it. The `neighbor` rows are the items that the item's vector is pooled from, with their weights.
        """
        from pandas import Int64Dtype  # which keeps long ids whole beside nulls

        frame: pd.DataFrame = self.catalogue.explain(user_id, item_id).to_pandas(
            types_mapper={pa.int64(): Int64Dtype()}.get
        )
        return frame

    def embeddings(self, of: Literal["items", "users"] = "items") -> "pd.DataFrame":
        """item_id or user_id, and vector. Vectors have length 1, and their dot product is their cosine."""
        return to_frame(self.catalogue.embeddings(of))

    @property
    def catalogue(self) -> Catalogue:
        """The same answers as batches of Arrow tables, for results too large to hold."""
        return Catalogue(self.trained)
