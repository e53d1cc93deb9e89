"""Settling what each kind of interaction counts for, from the settings and the data."""

import re
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pyarrow as pa

from hopsage.arrays import Mask
from hopsage.errors import HopsageError
from hopsage.models.graphs.graph import Graph
from hopsage.sampling.events import Events, median_weight
from hopsage.settings import Settings
from hopsage.tables.columns import listed
from hopsage.tables.events import event_names
from hopsage.tables.layout import flag

_BUYING = re.compile(r"purchased?|buy|bought|order(ed)?|transaction|sale")
_LIGHTEST, _HEAVIEST = 0.1, 0.5


def speaks_of_events(settings: Settings) -> bool:
    return bool(settings.event_weights or settings.target_event or settings.seen_events)


def with_events(graph: Graph, settings: Settings) -> tuple[Graph, Events]:
    """The graph with damped strengths, and without the kinds that count for nothing."""
    names, edges = graph.events, graph.edges
    if not names or edges.kind is None:
        if speaks_of_events(settings):
            raise HopsageError(f"Name the column that holds the kinds of events, with {flag('event_col')}.")
        return graph, Events(median_weight(edges), settings.repeats)

    counts = np.bincount(edges.kind, minlength=len(names))
    given = settings.event_weights or {}
    weights = np.full(len(names), np.nan)
    for name, weight in given.items():
        weights[_among(names, [name], "event_weights")] = weight
    if given and np.isnan(weights).any():
        missing = [name for name, weight in zip(names, weights, strict=True) if np.isnan(weight)]
        raise HopsageError(
            f"event_weights has no weight for {listed(missing)}. Give each kind one. 0 leaves a kind out."
        )
    targets = (
        _among(names, settings.target_event, "target_event")
        if settings.target_event
        else _likely_targets(names, weights)
    )
    if not given:  # the commoner a kind is, the less each one says
        weights = np.where(targets, 1, (counts[targets].sum() / counts.clip(1)).clip(_LIGHTEST, _HEAVIEST))
    if not (weights * counts)[targets].any():
        raise HopsageError("The target event has no interactions that count. Give it a weight above 0.")
    seen = _among(names, settings.seen_events, "seen_events") if settings.seen_events else targets
    events = Events(
        median_weight(edges), settings.repeats, (weights / weights[targets].max()).astype(np.float32), targets, seen
    )

    kinds = [
        f"{name} ({count:,}, weight {weight:.2g}{', target' * target})"
        for name, count, weight, target in zip(names, counts, weights, targets.tolist(), strict=True)
    ]
    graph = graph.with_edges(events.damped(edges.take(weights[edges.kind] > 0)))
    return replace(graph, notes=[*graph.notes, f"  events: {', '.join(kinds)}"]), events


def _likely_targets(names: tuple[str, ...], weights: np.ndarray) -> Mask:
    """The heaviest kinds, if there are weights; or else those whose names mean buying."""
    if not np.isnan(weights).any():
        return np.asarray(weights == weights.max())
    if not (buying := np.array([bool(_BUYING.fullmatch(name)) or len(names) == 1 for name in names])).any():
        raise HopsageError(
            f"Say which kind of event to predict, with {flag('target_event')}. The kinds are {listed(names)}."
        )
    return buying


def _among(names: tuple[str, ...], given: Iterable[str], setting: str) -> Mask:
    wanted = event_names(pa.chunked_array([list(given)], pa.string())).drop_null().to_pylist()
    if strange := [name for name in wanted if name not in names]:
        raise HopsageError(f"{setting} names {strange[0]!r}, but the kinds of events are {listed(names)}.")
    return np.isin(names, wanted)
