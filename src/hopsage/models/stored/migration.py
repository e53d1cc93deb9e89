"""The state of a model in an older format, as the present one has it."""

import numpy as np

from hopsage.adjacency.edges import Edges
from hopsage.arrays import State
from hopsage.features.schema import FeatureSchema
from hopsage.models.graphs.relations import INTERACTION, PLAIN
from hopsage.models.living.lineage import Lineage
from hopsage.ranking.late import lenders_of
from hopsage.ranking.signals import SIGNALS
from hopsage.sampling.events import Events, median_weight
from hopsage.sampling.keys import subkey
from hopsage.search.index import Index

_SIGNALS_IN_FORMAT_1 = 23


def migrated(state: State) -> State:
    return state if "lineage" in state else _from_format_1(state)


def _from_format_1(state: State) -> State:
    """It had one relation, one table of features and no history, and kept a recommender's parts among its extras."""
    graph, extras = state["graph"], state["extras"]
    nodes, recommends = graph["nodes"], "known" in extras
    key = INTERACTION if recommends else PLAIN
    name = nodes[0]["name"]
    blank = FeatureSchema((), {}).state()
    roles = {one["name"]: one["id_column"] for one in nodes if one["id_column"]}
    roles = roles if recommends else dict(zip(("source", "target"), graph["end_columns"], strict=True))
    relation = {"key": key, "roles": roles, "columns": None, "length": len(graph["edges"]["source"])}
    counts = {one["name"]: len(one["ids"]) for one in nodes} | {name: state["shape"].get("nodes", len(nodes[0]["ids"]))}
    schemas = dict.fromkeys(counts, blank) | {name: state["schema"]}
    if "taste" in extras:
        extras = {"tastes": [extras["taste"]], "weights": [extras["weights"]], "relation": None}
    elif "classes" in extras:
        extras = extras | {"node_type": name, "positive": 1, "calibration": None}
    return state | {
        "graph": graph | {"relations": [relation], "events": [], "date_order": None, "added": 0},
        "schema": {"nodes": schemas, "edges": [[key, blank]], "counts": counts, "timed": False},
        "outputs": {name: state["outputs"]},
        "extras": {} if recommends else extras,
        "ranker": _ranker_from_format_1(state) if recommends else None,
        "lineage": vars(Lineage.of({name: state["outputs"]})),
    }


def _ranker_from_format_1(state: State) -> State:
    """The signals that came later have no weight."""
    extras, vectors = state["extras"], state["outputs"]
    known = dict(extras["known"])
    degrees = np.diff(state["graph"]["adjacency"]["base"]["offsets"][: len(vectors) + 1])
    known["counts"] = np.stack([known.pop("users_of")] * 2, 1)
    known["lenders"] = lenders_of(degrees)
    known["events"] = vars(Events(median_weight(Edges(**state["graph"]["edges"]))))
    known["index"] = Index.build(vectors, "exact").state()
    scorers = {name: dict(extras[name]) for name in ("for_you", "related")}
    for scorer in scorers.values():
        for part in "direct", "hidden", "typical":
            zeros = np.zeros((len(SIGNALS) - _SIGNALS_IN_FORMAT_1, *scorer[part].shape[1:]), np.float32)
            scorer[part] = np.concatenate([scorer[part], zeros])
    return scorers | {"known": known, "key": subkey(state["settings"]["random_state"], "pixie"), "profile": None}
