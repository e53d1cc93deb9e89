"""GraphSAGE and PinSage from plain tables: recommendations, predictions and embeddings under your own ids."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from hopsage.errors import HopsageError

if TYPE_CHECKING:
    from hopsage.cluster.embedding import embed_on_spark
    from hopsage.evaluation.classification import evaluate_classifier
    from hopsage.evaluation.comparison import evaluate
    from hopsage.evaluation.links import evaluate_links
    from hopsage.models.classifier import NodeClassifier
    from hopsage.models.embedder import NodeEmbedder
    from hopsage.models.graphs.graph import Graph
    from hopsage.models.link_predictor import LinkPredictor
    from hopsage.models.recommender import Recommender
    from hopsage.models.stored.loading import load

__all__ = [
    "Graph",
    "HopsageError",
    "LinkPredictor",
    "NodeClassifier",
    "NodeEmbedder",
    "Recommender",
    "embed_on_spark",
    "evaluate",
    "evaluate_classifier",
    "evaluate_links",
    "load",
]

# Imported on first use, so that `hopsage --help` does not wait for Numba.
_HOMES = {
    "Graph": "models.graphs.graph",
    "Recommender": "models.recommender",
    "NodeClassifier": "models.classifier",
    "NodeEmbedder": "models.embedder",
    "LinkPredictor": "models.link_predictor",
    "load": "models.stored.loading",
    "embed_on_spark": "cluster.embedding",
    "evaluate": "evaluation.comparison",
    "evaluate_classifier": "evaluation.classification",
    "evaluate_links": "evaluation.links",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'hopsage' has no attribute {name!r}")
    return getattr(import_module(f"hopsage.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
