"""The public recommender."""

from typing import TYPE_CHECKING, Any, Literal, Self, Unpack

from hopsage.errors import HopsageError
from hopsage.models.catalogue import Catalogue, ListOptions
from hopsage.models.graph import Graph
from hopsage.models.results import to_frame
from hopsage.models.trained import Model
from hopsage.presets import recipes
from hopsage.settings import Settings
from hopsage.tables.layout import Layout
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
        self._layout = {name: settings.pop(name) for name in vars(Layout()) if name in settings}
        super().__init__(**settings)

    def fit(
        self,
        interactions: Table | Graph,
        items: Table | None = None,
        *,
        callback: "Callback" = None,
        **layout: Any,
    ) -> Self:
        """Learn from interactions, and from the columns of `items` if given. `callback` is called after each step."""
        from hopsage.models.learning import learn_recommendations  # brings PyTorch, which answering does without

        if misplaced := layout.keys() & Settings.model_fields.keys():
            raise HopsageError(f"{min(misplaced)} is a setting. Give it to Recommender(...), not to fit.")
        if not isinstance(interactions, Graph):
            interactions = Graph.from_interactions(interactions, items, **self._layout | layout)
        elif items is not None or layout:
            raise HopsageError("A Graph already holds its items and columns. Give them to Graph.from_interactions.")
        elif "user" not in interactions.nodes:
            raise HopsageError("This graph has no users and items. Build one with Graph.from_interactions.")
        self._trained = learn_recommendations(interactions, recipes(self.kind, self._given), callback)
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

    def embeddings(self, of: Literal["items", "users"] = "items") -> "pd.DataFrame":
        """item_id or user_id, and vector. Vectors have length 1, and a score is the dot product of two."""
        return to_frame(self.catalogue.embeddings(of))

    @property
    def catalogue(self) -> Catalogue:
        """The same answers as batches of Arrow tables, for results too large to hold."""
        return Catalogue(self.trained)
