"""What decides the course of a run: its settings, and checksums of all that it reads."""

import json
import zlib
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np
from torch import Tensor

from hopsage.arrays import State
from hopsage.inference.view import View
from hopsage.nn.runtime import as_array
from hopsage.training.team import team

type Identity = dict[str, State]
_FREE = ("threads", "device", "verbose")


def identity_of(view: View, **others: Any) -> Identity:
    """`others` are what else the run depends on, each under the words that a refusal will use."""
    edges, context, edge_features, moments = view.edges, view.context, None, None
    if context is not None and context.features is not None:
        rows = np.arange(len(edges))
        edge_features = context.features(edges.kinds_at(rows), rows if edges.place is None else edges.place)
    if context is not None and context.moments is not None:
        moments = context.moments(np.arange(len(view.inputs)))
    data = {
        "edges": (edges.columns, len(view.adjacency), view.adjacency.directed),
        "features": (view.inputs.table, view.inputs.tokens, edge_features, moments),
    }
    settings = {name: value for name, value in view.settings.state().items() if name not in _FREE}
    return {
        "settings": json.loads(json.dumps(settings | {"processes": team().size})),
        "data": {name: checksum(value) for name, value in (data | others).items()},
    }


def difference(then: Identity, now: Identity) -> str | None:
    """The first thing that was otherwise `then`, in words."""
    for name, value in now["settings"].items():
        if (old := then["settings"].get(name)) != value:
            return f"{name}={old!r}, not {value!r}"
    return next((f"other {name}" for name, value in now["data"].items() if then["data"].get(name) != value), None)


def checksum(value: Any, crc: int = 0) -> int:
    """Of arrays and plain values, however nested."""
    if isinstance(value, Tensor):
        value = as_array(value)
    if isinstance(value, np.ndarray):
        return zlib.crc32(np.ascontiguousarray(value).reshape(-1).view(np.uint8).data, checksum(value.shape, crc))
    if is_dataclass(value):
        value = [getattr(value, field.name) for field in fields(value)]
    if not isinstance(value, dict | list | tuple):
        return zlib.crc32(repr(value).encode(), crc)
    for item in value.items() if isinstance(value, dict) else value:
        crc = checksum(item, crc)
    return crc
