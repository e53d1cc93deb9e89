"""The public recommender."""

from dataclasses import replace
from typing import Any, Literal, Self, Unpack

import pyarrow as pa
lazy import pandas as pd

from hopsage.errors import HopsageError
from hopsage.models.answering.catalogue import Catalogue
from hopsage.models.answering.requests import ListOptions
from hopsage.models.answering.results import to_frame
from hopsage.models.graphs.graph import Graph
from hopsage.models.graphs.nodes import Unknown
from hopsage.models.graphs.sources import EVENT_COLUMNS, Tables, read_more_interactions
from hopsage.models.learning.content_only import from_content
from hopsage.models.learning.events import speaks_of_events
from hopsage.models.living import updating
from hopsage.models.model import Model
from hopsage.presets import Job, recipes
from hopsage.settings import Settings
from hopsage.storage.prepared import is_prepared
from hopsage.tables.layout import Layout, take_layout
from hopsage.tables.read import Table
lazy from hopsage.models.learning.continuing import continue_recommender
lazy from hopsage.models.learning.fitting import Callback
lazy from hopsage.models.learning.teaching import learn_recommendations


class Recommender(Model):
    """PinSage, from a table of who engaged with what.

    Keywords are settings, such as `hidden=128` or `preset="paper"`. The names of columns, such as `user_col=`, may
    be given here or to `fit`.
    """

    kind = "recommender"

    def __init__(self, **settings: Any) -> None:
        self._layout = take_layout(settings)
        self._catalogue: Catalogue | None = None
        super().__init__(**settings)

    def fit(
        self,
        interactions: Table | Graph | None = None,
        items: Table | None = None,
        users: Table | None = None,
        *,
        callback: Callback = None,
        **layout: Any,
    ) -> Self:
        """Learn from interactions, and from the columns of `items` and `users`. `callback` is called after each step.

        With items alone there is nothing to train, and the model lists by content.
        """
        if misplaced := layout.keys() & Settings.model_fields.keys():
            raise HopsageError(f"{min(misplaced)} is a setting. Give it to Recommender(...), not to fit.")
        if interactions is None and (items is None or users is not None):
            raise HopsageError("Give a table of interactions, a table of items, or both. Users need interactions.")
        if interactions is None:
            if speaks_of_events(self._first):
                raise HopsageError(
                    "Kinds of events are learned from interactions. Give some, or leave those settings out."
                )
            return self._fitted(from_content(Graph.from_items(items, **self._layout | layout), self._first))
        if is_prepared(interactions):
            interactions, layout = Graph.open(interactions), self._layout | layout
        if not isinstance(interactions, Graph):
            interactions = read_shop(interactions, items, users, self._layout | layout, self._first)
        elif items is not None or users is not None or layout:
            raise HopsageError(
                "A Graph already holds its items and columns. Give them to Graph.from_interactions or hopsage prepare."
            )
        elif interactions.stride == 1:
            raise HopsageError("This graph has no users and items. Build one with Graph.from_interactions.")
        (settings,) = recipes(self.kind, self._given, Job(items=len(interactions.subjects)))
        return self._fitted(learn_recommendations(interactions, settings, callback))

    def partial_fit(
        self,
        interactions: Table | None = None,
        items: Table | None = None,
        users: Table | None = None,
        *,
        callback: Callback = None,
        **options: Any,
    ) -> Self:
        """Add what the model lacks of these tables, and train some more. Its vectors stay in their space.

        Keywords name columns, or set how long to train, such as `epochs=`.
        """
        tables = self._tables(interactions, items, users, take_layout(options))
        return self._continue(tables, options, lambda trained: continue_recommender(trained, options, callback))

    def update(
        self,
        interactions: Table | None = None,
        items: Table | None = None,
        users: Table | None = None,
        *,
        verbose: bool | None = None,
        **layout: Any,
    ) -> Self:
        """Add interactions, items and users, or change columns of known ones. It works in place, with no training."""
        if interactions is None and items is None and users is None:
            raise HopsageError("Give update a table of interactions, items or users.")
        tables = self._tables(interactions, items, users, layout)
        return self._change(lambda trained: updating.updated(trained, tables), verbose)

    def remove(
        self, items: Any = None, users: Any = None, *, unknown: Unknown = "error", verbose: bool | None = None
    ) -> Self:
        """Take out some items and users, with all their interactions. It works in place."""
        if items is None and users is None:
            raise HopsageError("Give remove some ids of items or of users.")
        return self._remove({"item": items, "user": users}, unknown, verbose)

    def recommend(self, user_ids: Any = None, k: int = 20, **options: Unpack[ListOptions]) -> pd.DataFrame:
        """A list for each user, or for every user: user_id, item_id, score, rank, source.

        A user with no history gets what suits their features, or else popular items.
        """
        return to_frame(self.catalogue.recommend(user_ids, k, options, held=True))

    def recommend_for(self, history: Any, k: int = 20, **options: Unpack[ListOptions]) -> pd.DataFrame:
        """A list for a visitor who is known only by some item ids, oldest first: item_id, score, rank, source."""
        return to_frame([self.catalogue.recommend_for(history, k, options)])

    def similar_items(self, item_ids: Any = None, k: int = 20, **options: Unpack[ListOptions]) -> pd.DataFrame:
        """Related items for each item, or for every item: query_item_id, item_id, score, rank, source."""
        return to_frame(self.catalogue.similar_items(item_ids, k, options, held=True))

    def explain(self, user_id: Any, item_id: Any) -> pd.DataFrame:
        """What is behind the blend's score of one item for one user: kind, name, item_id, value, contribution.

        The contributions of the `signal` rows add up to the `score` row. That of a `history` item is how far the score
        falls without it. The `neighbor` rows are the items that the item's vector is pooled from, with their weights.
        """
        frame: pd.DataFrame = self.catalogue.explain(user_id, item_id).to_pandas(
            types_mapper={pa.int64(): pd.Int64Dtype()}.get  # which keeps long ids whole beside nulls
        )
        return frame

    def embeddings(self, of: Literal["items", "users"] = "items", *, since: int | None = None) -> pd.DataFrame:
        """item_id or user_id, and vector. Vectors have length 1, and their dot product is their cosine.

        `since` gives only the items that have changed or been removed since that version.
        """
        return to_frame(self.catalogue.embeddings(of, since))

    @property
    def catalogue(self) -> Catalogue:
        """The same answers as batches of Arrow tables, for results too large to hold."""
        catalogue, trained = self._catalogue, self.trained
        if catalogue is None or catalogue.trained is not trained:
            self._catalogue = catalogue = Catalogue(trained, catalogue)
        return catalogue

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_catalogue": None}

    def _tables(self, interactions: Table, items: Table, users: Table, layout: dict[str, Any]) -> Tables:
        usual = {name: value for name, value in self._layout.items() if not name.endswith("_col")}
        given = {name: value for name, value in layout.items() if value is not None}
        return read_more_interactions(interactions, items, users, Layout.of(**usual | given), self.graph)


def read_shop(
    interactions: Table, items: Table | None, users: Table | None, layout: dict[str, Any], settings: Settings
) -> Graph:
    how = Layout.of(**layout)
    return Graph.read_interactions(
        interactions,
        items,
        users,
        replace(how, possible={"event": EVENT_COLUMNS}) if speaks_of_events(settings) else how,
    )
