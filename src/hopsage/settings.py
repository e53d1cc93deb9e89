"""Every setting and its limits. The command line builds its flags from this file."""

from collections.abc import Callable, Mapping
from difflib import get_close_matches
from numbers import Integral
from os import PathLike, fspath
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from hopsage.errors import HopsageError


def _numbers(value: Any) -> Any:
    if isinstance(value, str):
        return value.split(",") if value.strip() else []
    return [value] if isinstance(value, int) else value


def _names(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _listed(value: Any) -> Any:
    """From one value, a list, or text with commas."""
    values = value if isinstance(value, list | tuple | set) else [value]
    return [*str(one).split(",") for one in values]


def _weights(value: Any) -> Any:
    if isinstance(value, str):
        return {name: weight for name, _, weight in (part.rpartition("=") for part in value.split(","))}
    return {str(name): weight for name, weight in value.items()} if isinstance(value, Mapping) else value


Fanouts = Annotated[tuple[Annotated[int, Field(ge=1, le=1000)], ...], BeforeValidator(_numbers)]
Names = Annotated[tuple[str, ...], BeforeValidator(_names)]
Kinds = Annotated[tuple[str, ...], BeforeValidator(_listed)]
Weights = Annotated[dict[str, Annotated[float, Field(ge=0, le=1e9)]] | None, BeforeValidator(_weights)]
Source = Annotated[str | None, BeforeValidator(lambda value: fspath(value) if isinstance(value, PathLike) else value)]


class Settings(BaseModel):
    """The values here are the recommender's default preset."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    preset: Literal["default", "paper"] = Field("default", description="'paper' is the published recipe.")
    hidden: int = Field(256, ge=2, le=4096, description="The width of the layers and of the vectors.")
    fanouts: Fanouts = Field((50,), max_length=16, description="Neighbours at each hop, nearest first: 25,10.")
    aggregator: Literal["mean", "sum", "gcn", "max", "max-pool", "mean-pool", "importance", "lstm"] = Field(
        "mean", description="How neighbours are pooled."
    )
    form: Literal["plain", "residual", "linear", "diffusion", "late"] = Field(
        "late", description="How layers are joined."
    )
    dropout: float = Field(0.0, ge=0, lt=1, description="The share of each layer's outputs that training zeroes.")
    token_dropout: float = Field(0.4, ge=0, lt=1, description="The share of words and tags that training hides.")
    sampler: Literal["uniform", "weighted", "walk", "custom"] | Callable[..., Any] = Field(
        "walk", description="How neighbours are chosen. One of: uniform, weighted, walk."
    )
    replacement: bool = Field(False, description="Whether a neighbour may be drawn twice.")
    walks: int = Field(1000, ge=1, le=100_000, description="Random walks from each node.")
    walk_length: int = Field(1, ge=1, le=100, description="Moves in a walk. Item, user, item is one move.")
    restart: float = Field(0.0, ge=0, le=1, description="The chance that a walk goes home before a move.")
    walk_steps: Literal["uniform", "weighted", "similar"] = Field("weighted", description="Which edge a walk takes.")
    id_vectors: bool = Field(True, description="Learn a vector for each id. Always on when there are no features.")
    id_dropout: float = Field(0.4, ge=0, lt=1, description="How often training hides a node's id vector.")
    history: int = Field(100, ge=1, le=10_000, description="Items in a training query. 1 trains on pairs of items.")
    ranker: bool = Field(True, description="Learn how the blend weighs its signals. If not, it has fixed weights.")
    event_weights: Weights = Field(None, description="What each kind of event counts for: view=1,cart=3,purchase=10.")
    target_event: Kinds = Field((), description="The kind of event to predict.")
    seen_events: Kinds = Field(
        (), description="The kinds that keep an item out of a user's lists. Default: the target."
    )
    repeats: bool = Field(False, description="Predict reorders too: items that a user has may be listed again.")
    loss: Literal["softmax", "margin", "logistic"] = Field("softmax", description="What training minimises.")
    temperature: float = Field(0.1, ge=0.02, le=10, description="Divides the scores in softmax and logistic losses.")
    margin: float = Field(0.1, ge=0, le=2, description="The lead that the margin loss asks for.")
    content_loss: float = Field(0.3, ge=0, le=100, description="The weight of a second loss, on features alone.")
    consistency: float = Field(0.0, ge=0, le=100, description="The weight of a loss on unlabelled nodes.")
    negatives: int = Field(4096, ge=1, le=65_536, description="Random negatives, shared by a batch.")
    hard_negatives: int = Field(0, ge=0, le=64, description="The most per pair. Epoch n uses n - 1.")
    batch_size: int = Field(2048, ge=1, le=1_000_000, description="Examples in a step.")
    learning_rate: float = Field(0.007, gt=0, le=1, description="The rate between warm-up and decay.")
    weight_decay: float = Field(0.0, ge=0, le=100, description="The L2 penalty on the weights.")
    epochs: int = Field(30, ge=1, description="The most epochs. Training stops sooner when validation levels off.")
    max_steps: int | None = Field(None, ge=1, description="Run exactly this many steps, with no early stop.")
    index: Literal["auto", "exact", "approximate", "lsh"] = Field(
        "auto", description="How the nearest items are found."
    )
    precision: Literal["auto", "fp32", "bf16"] = Field("auto", description="'auto' takes bf16 where it is faster.")
    device: Literal["auto", "cpu", "cuda"] = Field("auto", description="Where to train. 'auto' takes a GPU if it can.")
    threads: int | None = Field(None, ge=1, description="The most threads to use. Default: one for each core.")
    checkpoint: Source = Field(
        None, exclude=True, description="A folder to save the run in as it goes. `hopsage train` uses that of -o."
    )
    resume: bool = Field(False, exclude=True, description="Go on from the checkpoint, if there is one.")
    random_state: int = Field(0, ge=0, lt=2**63, description="The seed. The same seed gives the same model.")
    ignore: Names = Field((), description="A column to drop.")
    metadata: Names = Field((), description="A column to keep for filters and display, but out of the features.")
    text_model: Source = Field(None, description="A sentence-transformers name or folder: all-MiniLM-L6-v2.")
    image_model: Source = Field(None, description="A vision model's name or folder: facebook/dinov2-small.")
    verbose: bool = Field(True, description="Report on the data and show progress, on stderr.")

    @classmethod
    def of(cls, **given: Any) -> Self:
        """Checked, with a message that a user can act on."""
        try:
            return cls(**given)
        except ValidationError as error:
            fault = error.errors()[0]
            name = str(fault["loc"][0])
            if fault["type"] != "extra_forbidden":
                raise HopsageError(f"Setting {name} cannot be {given[name]!r}. {fault['msg']}.") from None
            close = get_close_matches(name, [*cls.model_fields], 1) or (["random_state"] if name == "seed" else [])
            advice = f"Did you mean {close[0]!r}?" if close else f"The settings are: {', '.join(cls.model_fields)}."
            raise HopsageError(f"Unknown setting {name!r}. {advice}") from None

    def state(self) -> dict[str, Any]:
        """A user's own sampler is code, which a model never holds."""
        return self.model_dump() | ({} if isinstance(self.sampler, str) else {"sampler": "custom"})


def whole_number(name: str, value: Any) -> int:
    """An argument that counts something."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < 1:
        raise HopsageError(f"{name} must be a whole number of at least 1, not {value!r}.")
    return int(value)
