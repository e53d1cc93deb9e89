"""Some items with each method's related list, for a reader to judge by eye."""

from base64 import b64encode
from contextlib import suppress
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path

import numpy as np

from hopsage.arrays import Ints
from hopsage.evaluation.contenders import Contender
from hopsage.features.pretrained.images import Broken, decoded_image, image_bytes
from hopsage.models.graphs.display import picture_column, title_column
from hopsage.models.stored.trained import Trained
from hopsage.ranking.knowledge import Knowledge

_QUERIES, _NEW, _SHOWN = 12, 2, 6
_THUMBNAIL_PIXELS = 128


@dataclass(frozen=True)
class Card:
    id: str
    title: str
    users: int
    picture: str | None
    """A JPEG thumbnail, in base64."""


@dataclass(frozen=True)
class Samples:
    cards: dict[int, Card]
    """By item row."""
    lists: dict[int, dict[str, list[int]]]
    """For each query's row, each method's rows."""


def samples_of(
    trained: Trained, known: Knowledge, methods: dict[str, Contender], random: np.random.Generator
) -> Samples:
    """Items are drawn as visitors meet them, in proportion to popularity, with a few that are new."""
    keys = random.exponential(size=len(known.users_of))
    sold, new = np.flatnonzero(known.users_of), np.flatnonzero(known.users_of == 0)
    new = new[np.argsort(keys[new])[: _NEW if known.content else 0]]
    rows = np.r_[sold[np.argsort(keys[sold] / known.users_of[sold])[: _QUERIES - len(new)]], new]
    found = {name: method(known.of_items(rows), _SHOWN, None) for name, method in methods.items()}
    lists = {
        row: {name: bags.take(np.array([at])).places.tolist() for name, bags in found.items()}
        for at, row in enumerate(rows.tolist())
    }
    shown = np.unique(np.concatenate([rows, *(bags.places for bags in found.values())]))
    return Samples(_cards(trained, known, shown), lists)


def _cards(trained: Trained, known: Knowledge, rows: Ints) -> dict[int, Card]:
    items = trained.graph.subjects
    titles, paths = (
        items.columns[name].take(rows).to_pylist() if name else [None] * len(rows)
        for name in (title_column(items.columns), picture_column(items.columns))
    )
    return {
        row: Card(str(id), (title or "")[:200], int(known.users_of[row]), path and _thumbnail(path, items.folder))
        for row, id, title, path in zip(rows.tolist(), items.ids_of(rows).to_pylist(), titles, paths, strict=True)
    }


def _thumbnail(path: str, folder: Path) -> str | None:
    """Without the extra `images` there is no Pillow, and the report has titles only."""
    with suppress(Broken, ImportError):
        image, jpeg = decoded_image(image_bytes(path.strip(), folder), _THUMBNAIL_PIXELS), BytesIO()
        image.thumbnail((_THUMBNAIL_PIXELS, _THUMBNAIL_PIXELS))
        image.save(jpeg, "JPEG", quality=80)
        return b64encode(jpeg.getvalue()).decode()
    return None
