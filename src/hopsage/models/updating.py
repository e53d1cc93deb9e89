"""Adding items to a trained recommender, and changing their columns."""

from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa

from hopsage.arrays import Floats, Ints, Mask
from hopsage.errors import HopsageError
from hopsage.features.merging import written_over
from hopsage.features.schema import FeatureSchema
from hopsage.models.catalogue import Catalogue
from hopsage.models.graph import Graph
from hopsage.models.nodes import with_null_rows
from hopsage.models.pretrained import with_embedded
from hopsage.models.report import describe_skipped
from hopsage.models.trained import Trained
from hopsage.ranking.content import Content
from hopsage.ranking.late import convolved_rows
from hopsage.tables.columns import listed, match_column
from hopsage.tables.nodes import NodeTable

_SINCE = "Updated since, and now has"


def with_items(trained: Trained, table: NodeTable) -> tuple[Trained, list[str]]:
    """The model afterwards, and what to tell the user. Only items that are new, or whose features changed, move."""
    schema, before = trained.schema, trained.graph.subjects
    ids, rows = before.ids.extended(table.ids)
    given, notes = with_embedded(table.columns, table.folder, schema.embedded, trained.settings)
    columns, moved, unused = _merged(with_null_rows(before.columns, len(ids)), given, rows, schema)
    moving = np.sort(rows[moved | (rows >= len(before))])
    graph = trained.graph.with_items(replace(before, ids=ids, columns=columns))

    fresh, known = Content.of(schema, graph.subjects.columns_at(moving)), Catalogue(trained).known
    places = np.arange(len(ids))
    places[moving] = len(before) + np.arange(len(moving))
    content, users_of = (
        known.content.followed_by(fresh).take(places),
        np.pad(known.users_of, (0, len(ids) - len(before))),
    )
    extras = trained.extras | {"known": replace(known, content=content, users_of=users_of).state()}
    outputs = np.concatenate([trained.outputs, _vectors(trained, graph, moving, content)])[places]

    added, absent = len(ids) - len(before), [n for n in schema.kinds if not match_column(given.column_names, n)]
    notes = [f"Added {added:,} items, and changed the features of {len(moving) - added:,}", *notes]
    notes += describe_skipped(table.skipped)
    if unused:
        notes.append(f"  unused, since training did not keep them: {listed(unused)}")
    if added and (absent or not schema.kinds):
        notes.append(f"  the new items have no {listed(absent) or 'features, since training had none'}")
    report = [line for line in trained.report if not line.startswith(_SINCE)] + [f"{_SINCE} {len(ids):,} items"]
    return replace(trained, graph=graph, outputs=outputs, extras=extras, report=report), notes


def _merged(stored: pa.Table, given: pa.Table, rows: Ints, schema: FeatureSchema) -> tuple[pa.Table, Mask, list[str]]:
    """The columns afterwards, which of `rows` have other features now, and the given columns that have no place."""
    kinds, sources = schema.kinds, {one.name: one.column for one in schema.embedded}
    moved, unused, changed = np.zeros(len(rows), np.bool_), [], dict[str, Mask]()
    for name in given.column_names:
        if (own := match_column(stored.column_names, name)) is None:
            unused.append(name)
            continue
        written = np.ones(len(rows), np.bool_)
        if sources.get(own) in changed:  # an image that is out of reach now keeps the vector that its path had
            written = changed[sources[own]] | np.asarray(given[name].is_valid())
        column, changed[own] = written_over(
            stored[own], given[name].filter(written), rows[written], own, kinds.get(own)
        )
        stored = stored.set_column(stored.column_names.index(own), own, column)
        moved[written] |= changed[own] & (own in kinds)
    if kinds and unused and unused == given.column_names:
        raise HopsageError(f"These items have {listed(unused)}, and the model's features are {listed([*kinds])}.")
    return stored, moved, unused


def _vectors(trained: Trained, graph: Graph, rows: Ints, content: Content) -> Floats:
    if not trained.networks or not len(rows):
        return content.take(rows).sketch(trained.outputs.shape[1])
    from hopsage.models.induction import outputs_on  # brings PyTorch

    return convolved_rows(
        rows, partial(outputs_on, trained, graph, vectors=True), graph.adjacency, content, trained.settings
    )
