"""Opening a saved model."""

from collections.abc import Callable
from os import PathLike
from typing import Any

from hopsage.errors import HopsageError
from hopsage.models.classifier import NodeClassifier
from hopsage.models.embedder import NodeEmbedder
from hopsage.models.link_predictor import LinkPredictor
from hopsage.models.living.replay import replay
from hopsage.models.recommender import Recommender
from hopsage.models.stored.soundness import checked_model
from hopsage.storage import folder

_MODELS = {model.kind: model for model in (Recommender, NodeClassifier, NodeEmbedder, LinkPredictor)}


def load(path: str | PathLike[str], *, sampler: Callable[..., Any] | None = None) -> Any:
    """Open a model folder, as the class that saved it. Its arrays are memory-mapped, and no code in it is run.

    It includes every write that a server of this folder has acknowledged.
    A model that was trained with your own `sampler` needs it again to run on another graph.
    """
    state, records, end = folder.load_with_log(path)
    if (model := _MODELS.get(state.pop("model", None))) is None:
        raise HopsageError(f"{path} holds a kind of model that this hopsage does not know. Upgrade hopsage.")
    if sampler is not None:
        state["settings"]["sampler"] = sampler
    loaded = model.restored(checked_model(state, end.version))
    loaded.saved_as(end.number)
    replay(loaded, records, end)
    return loaded
