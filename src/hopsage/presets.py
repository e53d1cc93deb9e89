"""What each kind of model uses where the user gives no setting."""

import math
from dataclasses import dataclass
from typing import Any, Literal

from hopsage.errors import HopsageError
from hopsage.settings import Settings

type Kind = Literal["recommender", "classifier", "embedder", "link-predictor"]
type Recipe = dict[str, Any]

_PINSAGE: Recipe = {
    "form": "plain",
    "fanouts": (50, 50),
    "aggregator": "importance",
    "walks": 200,
    "walk_length": 3,
    "restart": 0.5,
    "id_vectors": False,
    "id_dropout": 0,
    "token_dropout": 0,
    "history": 1,
    "ranker": False,
    "loss": "margin",
    "content_loss": 0,
    "negatives": 500,
    "hard_negatives": 6,
    "batch_size": 512,
    "learning_rate": 0.002,
    "epochs": 10,
}
_TRAINED_LAYERS: Recipe = {"form": "linear", "fanouts": (20,), "walks": 100}
_GRAPH: Recipe = _TRAINED_LAYERS | {"sampler": "weighted", "walk_length": 3, "id_vectors": False, "content_loss": 0}
_GRAPHSAGE: Recipe = _GRAPH | {
    "form": "plain",
    "fanouts": (10, 25),
    "sampler": "uniform",
    "token_dropout": 0,
    "replacement": True,
    "batch_size": 512,
    "epochs": 10,
}
_GRAPHSAGE_PAIRS: Recipe = _GRAPHSAGE | {
    "loss": "logistic",
    "temperature": 0.2,
    "negatives": 20,
    "learning_rate": 0.001,
}

_DEEP: Recipe = _GRAPH | {
    "form": "residual",
    "hidden": 128,
    "fanouts": (20, 20, 20, 20),
    "dropout": 0.6,
    "token_dropout": 0.3,
    "weight_decay": 3e-4,
    "batch_size": 8192,
    "learning_rate": 0.01,
    "epochs": 60,
}
_POOLED: Recipe = _DEEP | {"aggregator": "max-pool", "fanouts": (15, 15, 15), "dropout": 0.45, "learning_rate": 0.005}
_SMOOTH: Recipe = _DEEP | {
    "form": "diffusion",
    "aggregator": "gcn",
    "hidden": 64,
    "fanouts": (25,) * 8,
    "dropout": 0.5,
    "token_dropout": 0.6,
    "weight_decay": 1e-3,
    "consistency": 1,
}
_LINKS: Recipe = _GRAPH | {
    "fanouts": (25, 25),
    "token_dropout": 0.3,
    "temperature": 0.15,
    "negatives": 2048,
    "learning_rate": 0.005,
}
_VECTORS: Recipe = _LINKS | {
    "aggregator": "gcn",
    "hidden": 512,
    "token_dropout": 0.5,
    "temperature": 0.3,
    "learning_rate": 0.003,
}

_PRESETS: dict[Kind, dict[str, Recipe]] = {
    "recommender": {"default": {}, "paper": _PINSAGE},
    "classifier": {"default": _DEEP, "paper": _GRAPHSAGE},
    "embedder": {"default": _VECTORS, "paper": _GRAPHSAGE_PAIRS},
    "link-predictor": {"default": _LINKS, "paper": _GRAPHSAGE_PAIRS},
}

# On a small graph a step covers most nodes, so depth and wide fan-outs cost little. On a large one they multiply,
# and there is data enough to need less holding back.
_LARGE: Recipe = {"fanouts": (15, 10), "batch_size": 1024, "hidden": 256, "learning_rate": 0.003}
_LARGE_CLASSIFIER: Recipe = _LARGE | {"dropout": 0.2, "weight_decay": 0}
# Nodes that stand at different times share no neighbourhoods, so the fan-outs multiply on a graph of any size.
_TIMED: Recipe = {"fanouts": (12, 8, 4), "batch_size": 512, "hidden": 64, "learning_rate": 0.005}
_TIMED_CLASSIFIER: Recipe = _TIMED | {"dropout": 0.2, "token_dropout": 0.2}
_TIMED_VECTORS: Recipe = _TIMED | {"fanouts": (10, 5), "hidden": 128, "negatives": 512}
# A hundred labels need width, and are plenty to learn from.
_MANY_LABELS: Recipe = {"hidden": 256, "dropout": 0.1, "weight_decay": 0, "batch_size": 2048, "fanouts": (20, 20, 20)}
# A late layer's walks and its search by features are paid for each item, and in a large catalogue outweigh training.
_LARGE_LATE: Recipe = {"fanouts": (20,), "walks": 200}
LARGE_CATALOGUE = 500_000
_LARGE_FROM = 3_000_000
_FEW_LABELS = 100
_CHOSEN_SHAPE = {"form", "aggregator", "fanouts", "max_steps"}

_RANKING = {"loss", "temperature", "margin", "content_loss", "negatives"}
_RECOMMENDING = {
    "history",
    "hard_negatives",
    "ranker",
    "index",
    "event_weights",
    "target_event",
    "seen_events",
    "repeats",
}
_NO_USE: dict[Kind, set[str]] = {
    "recommender": {"replacement", "consistency"},
    "classifier": _RANKING | _RECOMMENDING,
    "embedder": _RECOMMENDING | {"consistency"},
    "link-predictor": _RECOMMENDING | {"consistency"},
}


def names_for(kind: Kind) -> list[str]:
    return [name for name in Settings.model_fields if name not in _NO_USE[kind]]


@dataclass(frozen=True)
class Job:
    """What a preset needs to know about the data."""

    nodes: int = 0
    edges: int = 0
    typed: bool = False
    timed: bool = False
    per_class: float = math.inf
    labels: int = 1
    """The most that one node can have."""
    items: int = 0


def recipes(kind: Kind, given: Recipe, job: Job = Job()) -> list[Settings]:
    """What to train on a graph, overridden by what is given.

    No one network suits every graph, so the default classifier tries several, unless the user has chosen its shape.
    A last one that adds id vectors is a fallback, for features that turn out to say too little.
    """
    given = {name: value for name, value in given.items() if value is not None or name not in Settings.model_fields}
    checked = Settings.of(**given)
    if idle := given.keys() & _NO_USE[kind]:
        raise HopsageError(f"The {kind} has no use for the setting {min(idle)}. Leave it out.")
    if kind == "recommender" and checked.walk_steps == "similar":
        raise HopsageError("walk_steps='similar' needs features at both ends of an edge, and users have none.")
    bases = [_PRESETS[kind][checked.preset]]
    if not bases[0] and (checked.form, checked.aggregator) != ("late", "mean"):
        bases = [_TRAINED_LAYERS]
    elif not bases[0] and job.items >= LARGE_CATALOGUE:
        bases = [_LARGE_LATE]
    if checked.preset == "default" and job.timed:
        bases = [bases[0] | (_TIMED_CLASSIFIER if kind == "classifier" else _TIMED_VECTORS)]
    elif checked.preset == "default" and 10 * job.nodes + job.edges >= _LARGE_FROM:
        bases = [bases[0] | (_LARGE_CLASSIFIER if kind == "classifier" else _LARGE)]
    elif bases[0] is _DEEP and job.labels > 10:
        bases = [_DEEP | _MANY_LABELS]
    elif bases[0] in (_DEEP, _VECTORS, _LINKS) and not job.typed and not given.keys() & _CHOSEN_SHAPE:
        if kind == "classifier":
            bases += [_POOLED, *([_SMOOTH] if job.per_class < _FEW_LABELS else [])]
        if "id_vectors" not in given:
            bases += [bases[0] | {"id_vectors": True}]
    found = [Settings.of(**base | given) for base in bases]
    if found[0].form == "late" and (kind, found[0].aggregator) != ("recommender", "mean"):
        raise HopsageError("form='late' is for the recommender alone, with aggregator='mean'. Choose another form.")
    if job.timed and found[0].sampler not in ("uniform", "weighted"):
        raise HopsageError(
            "These nodes have times, and only the samplers uniform and weighted keep to the past. "
            "Choose one of those, or name the nodes' time column in ignore."
        )
    return found
