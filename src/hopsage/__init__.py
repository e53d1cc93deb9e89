"""GraphSAGE and PinSage from plain tables: recommendations, predictions and embeddings under your own ids."""

from hopsage.errors import HopsageError
lazy from hopsage.cluster.embedding import embed_on_spark
lazy from hopsage.evaluation.classification import evaluate_classifier
lazy from hopsage.evaluation.comparison import evaluate
lazy from hopsage.evaluation.links import evaluate_links
lazy from hopsage.models.classifier import NodeClassifier
lazy from hopsage.models.embedder import NodeEmbedder
lazy from hopsage.models.graphs.graph import Graph
lazy from hopsage.models.link_predictor import LinkPredictor
lazy from hopsage.models.recommender import Recommender
lazy from hopsage.models.stored.loading import load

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
