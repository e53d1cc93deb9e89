"""Opening a saved model."""

from os import PathLike

from hopsage.errors import HopsageError
from hopsage.models.recommender import Recommender
from hopsage.storage import folder

_MODELS = {"recommender": Recommender}


def load(path: str | PathLike[str]) -> Recommender:
    """Open a model folder. Its arrays are memory-mapped, and no code in it is run."""
    state = folder.load(path)
    if state.get("model") not in _MODELS:
        raise HopsageError(f"{path} holds a kind of model that this hopsage does not know. Upgrade hopsage.")
    return _MODELS[state["model"]].from_state(state)
