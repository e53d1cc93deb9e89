"""A column of text or image paths through a pretrained model: each distinct cell once, in batches, with a cache."""

from collections import defaultdict
from hashlib import blake2b
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch
from rich.progress import track

from hopsage.arrays import Floats
from hopsage.console import stderr
from hopsage.features.pretrained.cache import open_cache
from hopsage.features.pretrained.images import Broken
from hopsage.features.pretrained.networks import Pretrained
from hopsage.tables.cells import decoded, filled

_BATCH = 32


def embed_cells(
    column: pa.ChunkedArray, model: Pretrained, folder: Path, dtype: torch.dtype, label: str | None
) -> tuple[pa.Array, dict[str, list[str]]]:
    """The vectors, with null for a blank or broken cell; and the broken cells, by reason. `label` shows a bar."""
    cells = filled(decoded(column).cast(pa.large_string()))
    distinct = cells.unique().drop_null()
    distinct = distinct.take(pc.sort_indices(pc.utf8_length(distinct)))  # texts of one length need no padding
    salt = f"{model.fingerprint()} {dtype}".encode()
    broken = defaultdict[str, list[str]](list)
    starts, parts = range(0, len(distinct), _BATCH), []
    with open_cache() as cache:
        for start in track(starts, label or "", console=stderr, transient=True, disable=not label):
            found: list[Floats | None] = []
            new = {}
            for place, cell in enumerate(distinct[start : start + _BATCH].to_pylist()):
                found.append(None)
                try:
                    data = model.read(cell, folder)
                    found[place] = cache.get(key := blake2b(data, digest_size=16, key=salt).digest())
                    if found[place] is None:
                        new[place] = key, model.prepare(data)
                except Broken as reason:
                    broken[str(reason)].append(cell)
            if new:
                with torch.inference_mode(), torch.autocast("cpu", enabled=dtype == torch.bfloat16):
                    vectors = model.embed([shown for _, shown in new.values()]).float().numpy()
                cache.put([key for key, _ in new.values()], vectors := vectors.astype(np.float32))
                for place, vector in zip(new, vectors, strict=True):
                    found[place] = vector
            parts.append(pa.array(found, pa.large_list(pa.float32())))
    return pa.chunked_array(parts, pa.large_list(pa.float32())).take(pc.index_in(cells, distinct)), broken
