"""Which column type a column has. The rules look at values, so that a CSV and a Parquet file of one table agree."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hopsage.arrays import Array
from hopsage.features.fitting import Unusable, sample
from hopsage.features.lists import NUMBER_LIST, Vectors, bracketed
from hopsage.features.tokens import SPACELESS
from hopsage.features.vectors import sampled_numbers
from hopsage.tables.cells import decoded, filled, is_list, is_number, is_text
from hopsage.tables.pieces import rewritten
from hopsage.tables.values import as_numbers, holds_numbers, holds_times

TEXT_SAMPLE = 20_000
LIST_SAMPLE = 1_000
IMAGE_PATHS = "image paths, which need an image_model"

_CODE_NAME = re.compile(r"(?i:(^|[^a-z])(id|code|zip|zipcode|postcode|sku|ean|isbn|category))$|[a-z](Id|ID|Code)$")
_DECIMAL = r"^-?\d+\.\d+$"
_IMAGE_PATH = r"(?i)\.(jpe?g|png|gif|webp|bmp|tiff?|avif|heic)(\?\S*)?$"


def detect(column: pa.ChunkedArray, name: str) -> str:
    """A key of COLUMN_TYPES. Raises Unusable for a column that has none."""
    kind = column.type
    if column.null_count == len(column) or (is_list(kind) and not pc.max(pc.list_value_length(column)).as_py()):
        raise Unusable("all empty")
    if _is_numeric(kind) or holds_numbers(column):
        # brand_id 17 is no more like 18 than like 90.
        coded = _CODE_NAME.search(name) and _whole(as_numbers(column, name))
        return "category" if coded else "number"
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind) or holds_times(column):
        return "date"
    if pa.types.is_boolean(kind):
        return "category"
    if is_text(column):
        return _of_text(column, name)
    if is_list(kind) and (_is_numeric(kind.value_type) or pa.types.is_boolean(kind.value_type)):
        return _of_number_lists(Vectors(column, name), integers=pa.types.is_integer(kind.value_type))
    if is_list(kind) and is_text(pc.list_flatten(column[:0])):
        return "tags|"
    raise Unusable(f"unsupported type {kind}")


def text_kinds(columns: pa.Table) -> dict[str, str]:
    """For each column of text, its type or the reason that it has none."""
    kinds = {}
    for name in (name for name in columns.column_names if is_text(columns[name])):
        try:
            kinds[name] = detect(decoded(columns[name]), name)
        except Unusable as reason:
            kinds[name] = str(reason)
    return kinds


def _of_text(column: pa.ChunkedArray, name: str) -> str:
    column = rewritten(column, filled)
    cells = sample(column, TEXT_SAMPLE)
    if not len(cells):
        raise Unusable("all empty")
    if _share(lists := bracketed(cells), NUMBER_LIST) > 0.9:
        integers = not _share(lists, r"(?i)\.|\de|inf|true|false")
        if (kind := _of_number_lists(Vectors.read(column, name), integers)) != "tags|":
            return kind
    if _share(cells, r"(?s)^\[.*\]$") > 0.9:
        return "tags|"
    if _share(cells, _IMAGE_PATH) > 0.5:
        raise Unusable(IMAGE_PATHS)
    if _share(cells, _DECIMAL) > 0.5 and len(stray := column.filter(pc.match_substring_regex(column, r"\pL"))):
        raise Unusable(f"numbers mixed with text such as {stray[0].as_py()[:30]!r}")

    distinct = cells.unique()
    for separator in "|;,":
        if _separates_tags(distinct, separator):
            return f"tags{separator}"
    one_word = _share(cells, rf"\s|{SPACELESS}") < 0.2
    few = len(distinct) <= max(len(cells) / 10, min(0.6 * len(cells), 50))
    return "category" if one_word or (few and _mean_words(distinct) <= 5) else "text"


def _separates_tags(distinct: pa.Array, separator: str) -> bool:
    """Tags are short, and come again in other combinations. The clauses of a sentence or a title do not."""
    if _share(distinct, f"[{separator}]") < 0.05:
        return False
    pieces = pc.utf8_trim_whitespace(pc.split_pattern(distinct, separator).flatten())
    counts = pieces.value_counts().field("counts").to_numpy()
    repeated = counts[counts > 1].sum() / len(pieces)
    like_prose = _share(distinct, f"[{separator}] ") > _share(distinct, f"[{separator}][^ ]")
    return bool(repeated >= (0.7 if like_prose else 0.3)) and _mean_words(pieces.unique()) <= 3


def _of_number_lists(vectors: Vectors, integers: bool) -> str:
    lengths = vectors.lengths()
    if not lengths.any():
        raise Unusable("all empty")
    if integers:
        # Ids of tags come in lists of any length, each id once. Counts and flags fill one length, and repeat.
        lists = sample(vectors.lists, LIST_SAMPLE, among=lengths == np.bincount(lengths)[1:].argmax() + 1)
        ordered = np.sort(pc.list_flatten(lists).to_numpy().reshape(len(lists), -1), axis=1)
        repeats = (ordered[:, 1:] == ordered[:, :-1]).any(axis=1).mean()
        if repeats < 0.25 or np.mean(lengths[lengths > 0] == ordered.shape[1]) < 0.9:
            return "tags|"
    numbers = sampled_numbers(vectors)
    # An embedding that has been through ReLU is half zeros too, but is no bag of words.
    densest = 0.5 if _whole(numbers) else 0.1
    return "sparse vector" if numbers.shape[1] >= 32 and np.mean(numbers != 0) < densest else "vector"


def _is_numeric(kind: pa.DataType) -> bool:
    return is_number(kind) or pa.types.is_decimal(kind)


def _whole(numbers: Array) -> bool:
    return np.array_equal(numbers, np.rint(numbers), equal_nan=True)


def _share(cells: pa.Array | pa.ChunkedArray, pattern: str) -> float:
    return float(pc.mean(pc.match_substring_regex(cells, pattern)).as_py())


def _mean_words(cells: pa.Array) -> float:
    return 1 + float(pc.mean(pc.count_substring(cells, " ")).as_py())
