"""Which columns go through a pretrained model. Their vectors become further columns, which the model keeps."""

from collections.abc import Generator, Iterable
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path

import pyarrow as pa

from hopsage.errors import HopsageError
from hopsage.features.detection import IMAGE_PATHS, text_kinds
from hopsage.features.schema import Embedded
from hopsage.settings import Settings
from hopsage.tables.columns import match_column
lazy from hopsage.features.pretrained.embedding import embed_cells
lazy from hopsage.features.pretrained.networks import Pretrained, open_image_model, open_text_model
lazy from hopsage.nn.runtime import dtype_for

_embedding = ContextVar("embedding", default=True)


def plan_embedding(columns: pa.Table, settings: Settings) -> list[Embedded]:
    """`image_model` takes columns of image paths. `text_model` takes those of text, or failing that, any of words."""
    if not (settings.text_model or settings.image_model):
        return []
    kinds, plan = text_kinds(columns), []
    prose = [name for name, kind in kinds.items() if kind == "text"]
    words = [name for name, kind in kinds.items() if kind.startswith(("category", "tags"))]
    images = [name for name, kind in kinds.items() if kind == IMAGE_PATHS]
    for medium, model, names in ("text", settings.text_model, prose or words), ("image", settings.image_model, images):
        if model and names:
            model = str(Path(model).expanduser().resolve()) if Path(model).expanduser().is_dir() else model
            plan += [Embedded(name, medium, model, _open(medium, model).fingerprint()) for name in names]
    return plan


def require_embedded(plan: list[Embedded], settings: Settings) -> None:
    for medium, model in ("text", settings.text_model), ("image", settings.image_model):
        if model and not any(one.medium == medium for one in plan):
            wanted = "text" if medium == "text" else "image paths, such as photos/1.jpg"
            raise HopsageError(f"{medium}_model is set, but no column of the items or nodes table holds {wanted}.")


@contextmanager
def already_embedded() -> Generator[None]:
    """Within the block, tables bring their own vectors, and no pretrained model or image is opened."""
    token = _embedding.set(False)
    try:
        yield
    finally:
        _embedding.reset(token)


def with_embedded(
    columns: pa.Table, folder: Path, plan: Iterable[Embedded], settings: Settings, *, keep_open: bool = False
) -> tuple[pa.Table, list[str]]:
    """The table with the vectors of those planned columns that it has, and what to tell the user."""
    if not _embedding.get():
        return columns, []
    notes = []
    for one in plan:
        if (name := match_column(columns.column_names, one.column)) is None:
            continue
        if pa.types.is_nested(columns[name].type):
            raise HopsageError(f"Column {name!r} held text in training, and now holds {columns[name].type}.")
        if (model := _open(one.medium, one.model)).fingerprint() != one.fingerprint:
            raise HopsageError(f"{one.model} has other weights than in training. Restore them, or train again.")
        label = f"Embedding {one.medium} column" if settings.verbose else None
        vectors, broken = embed_cells(columns[name], model, folder, dtype_for(settings.precision), label)
        columns = columns.drop_columns([one.name] if one.name in columns.column_names else [])
        columns = columns.append_column(one.name, vectors)
        notes.append(f"  {name}: {len(vectors) - vectors.null_count:,} {one.medium}s through {one.model}")
        notes += [
            f"    {len(cells):,} broken, and treated as missing ({reason}), such as {cells[0][:80]!r}"
            for reason, cells in broken.items()
        ]
    if not keep_open:
        _open.cache_clear()
    return columns, notes


@cache
def _open(medium: str, model: str) -> Pretrained:
    return (open_text_model if medium == "text" else open_image_model)(model)
