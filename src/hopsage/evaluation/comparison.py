"""`hopsage.evaluate`."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pandas as pd

from hopsage.arrays import Floats, Mask
from hopsage.console import teller
from hopsage.evaluation.contenders import Contender, contender, contenders, contents_of
from hopsage.evaluation.measures import Spread, accuracy, coverage
from hopsage.evaluation.result import Evaluation
from hopsage.evaluation.samples import samples_of
from hopsage.evaluation.split import Split
from hopsage.evaluation.trials import Trial, newcomers, trials
from hopsage.models.graphs.folding import limited_to
from hopsage.models.graphs.graph import Graph
from hopsage.models.graphs.sources import Tables
from hopsage.models.learning.events import with_events
from hopsage.models.living.carrying import node_table
from hopsage.models.living.updating import updated
from hopsage.models.recommender import Recommender, read_shop
from hopsage.ranking.content import Content
from hopsage.sampling.block import Bags
from hopsage.sampling.keys import generator
from hopsage.settings import whole_number
from hopsage.tables.layout import take_layout
from hopsage.tables.read import Table
lazy from hopsage.models.learning.fitting import Callback

_DEPTH = 1000
_PAIRS = 50_000


def evaluate(
    interactions: Table,
    items: Table | None = None,
    users: Table | None = None,
    *,
    k: int = 20,
    callback: Callback = None,
    **settings: Any,
) -> Evaluation:
    """Split the interactions, train on one part, and compare each method and baseline on the other.

    Keywords are those of `Recommender`.
    """
    layout = take_layout(settings)
    model, k = Recommender(**settings), whole_number("k", k)
    graph, events = with_events(read_shop(interactions, items, users, layout, model.settings), model.settings)
    seed, tell = model.settings.random_state, teller(model.settings.verbose)
    split = Split.of(graph, events, seed)
    tell(*graph.notes, split.description)
    model = _trained(model, graph, split.train, callback)

    ranker, random = model.catalogue.ranker, generator(seed, "trials")
    contents = contents_of(model.trained, ranker.known.content)
    methods = contenders(ranker, contents)
    tell(f"Comparing {len(methods)} methods on {len(split.test):,} held-out interactions")
    rows = _compared(model, graph, split, methods, k, random)
    spreads = _spreads(ranker.known.vectors, contents, random)
    samples = samples_of(model.trained, ranker.known, methods, random)
    notes = [*graph.notes, split.description, *model.trained.report]
    return Evaluation(pd.DataFrame(rows), model, notes, k, spreads, samples)


def _trained(model: Recommender, graph: Graph, train: Mask, callback: Callback) -> Recommender:
    """Items with no training interactions arrive afterwards, so they are not even negatives or part of a vocabulary."""
    items, edges = graph.subjects, graph.edges.take(train)
    sold = np.bincount(edges.target, minlength=len(items)) > 0
    users = graph.nodes["user"]
    model.fit(limited_to(graph, edges, users.rows(None) if users.sheet.names else None), callback=callback)
    if sold.all():
        return model
    arrivals = Tables({}, {"item": node_table(items, np.flatnonzero(~sold), items.sheet.names, items)}, {})
    return model.restored(updated(model.trained, arrivals)[0])


def _compared(
    model: Recommender, graph: Graph, split: Split, methods: dict[str, Contender], k: int, random: np.random.Generator
) -> list[dict[str, Any]]:
    """The model's graph numbers its nodes anew, so the test rows of the whole `graph` reach it by their ids."""
    ranker, users, items = model.catalogue.ranker, model.graph.nodes["user"], model.graph.nodes["item"]
    tested, owners = np.unique(graph.edges.source[split.test], return_inverse=True)
    places = users.places(graph.nodes["user"].ids_of(tested), "skip")
    answers = items.rows(graph.subjects.ids_of(graph.edges.target[split.test]))
    later = Bags.each(owners).transposed(len(tested))
    later = replace(later, places=answers[later.places])
    cold = ~np.isin(tested, graph.edges.source[split.train])

    asking = np.where(cold, -1, users.rows_at(places))
    rows = [row for trial in trials(ranker.known, asking, later, random) for row in _judged(trial, methods, k)]
    if ranker.profile is not None and len(some := random.permutation(np.flatnonzero(cold))):
        trial = newcomers(model.catalogue.of_users(places[some], "profile"), later.take(some), len(items))
        rows += _judged(trial, {name: contender(ranker, name) for name in ("profile", "popular")}, k)
    return rows


def _spreads(vectors: Floats, contents: dict[str, Content], random: np.random.Generator) -> dict[str, Spread]:
    """In each space, over the same random pairs of distinct items."""
    count = len(vectors)
    first = random.integers(count, size=_PAIRS)
    second = (first + random.integers(1, count, size=_PAIRS)) % count
    spaces = {"embedding": Content(vectors, Bags.nothing(count), 0)} | contents
    return {name: Spread.of(space.cosines(first, second)) for name, space in spaces.items()}


def _judged(trial: Trial, methods: dict[str, Contender], k: int) -> list[dict[str, Any]]:
    """Asked for a deep list, the blend ranks more candidates. So the top `k` is judged on a list of its own."""
    rows, depths = [], (k + 1, max(_DEPTH, k + 1))
    for name, method in methods.items():
        lists, deep = (method(trial.queries, depth, trial.eligible) for depth in depths)
        for group, members in trial.groups.items():
            truth = trial.truth.where(members[trial.truth.places])
            if len(cases := np.flatnonzero(truth.sizes)):
                found, in_depth = (
                    accuracy(some.take(cases), truth.take(cases), trial.users[cases], k, depth)
                    for some, depth in zip((lists, deep), depths, strict=True)
                )
                found |= {measure: in_depth[measure] for measure in in_depth if "MRR" in measure}
                found["coverage"], users = coverage(lists, members, k), len(np.unique(trial.users[cases]))
                key = {"task": trial.task, "items": group, "method": name}
                rows += [key | {"measure": measure} | asdict(found[measure]) | {"users": users} for measure in found]
    return rows
