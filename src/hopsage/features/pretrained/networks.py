"""Opening a pretrained model by name or folder. No code that comes with a model is run."""

from collections.abc import Callable, Generator
from contextlib import contextmanager
from dataclasses import dataclass
from hashlib import blake2b
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from hopsage.errors import HopsageError, missing_extra
from hopsage.features.pretrained.images import decoded_image, image_bytes
from hopsage.features.tokens import MAX_TEXT

_SIDE = 512


@dataclass(frozen=True)
class Pretrained:
    module: nn.Module
    read: Callable[[str, Path], bytes]
    """From a cell, and its table's folder, to what the cache knows it by."""
    prepare: Callable[[bytes], Any]
    embed: Callable[[list[Any]], Tensor]

    def fingerprint(self) -> str:
        """Of a sample of the weights. A name may come to stand for other weights, and a folder may move."""
        samples = (weights.detach().flatten()[:: 1 + weights.numel() // 64] for weights in self.module.parameters())
        return blake2b(torch.cat([*samples]).numpy().tobytes(), digest_size=8).hexdigest()


def open_text_model(name: str) -> Pretrained:
    with _opening(name, "text"):
        from sentence_transformers import SentenceTransformer

        model = SentenceTransformer(name, device="cpu").float()

    def embed(texts: list[str]) -> Any:
        return model.encode(texts, batch_size=len(texts), convert_to_tensor=True, show_progress_bar=False)

    return Pretrained(model, lambda cell, _: cell[:MAX_TEXT].encode(), bytes.decode, embed)


def open_image_model(name: str) -> Pretrained:
    with _opening(name, "images"):
        import PIL  # noqa: F401
        from transformers import AutoImageProcessor, AutoModel

        processor = AutoImageProcessor.from_pretrained(name, backend="pil", trust_remote_code=False)
        model = AutoModel.from_pretrained(name, dtype=torch.float32, trust_remote_code=False).eval()
        model = getattr(model, "vision_model", model)  # CLIP and its kin have a text half too

    def embed(pixels: list[Tensor]) -> Any:
        out = model(pixel_values=torch.cat(pixels))
        # A transformer's own pooler is often absent from its checkpoint, and would be random.
        return out.last_hidden_state[:, 0] if out.last_hidden_state.ndim == 3 else out.pooler_output.flatten(1)

    def prepare(data: bytes) -> Any:
        return processor(decoded_image(data, _SIDE), return_tensors="pt")["pixel_values"]

    return Pretrained(model, image_bytes, prepare, embed)


@contextmanager
def _opening(name: str, extra: str) -> Generator[None]:
    try:
        from transformers.utils import logging

        logging.disable_progress_bar()
        with torch.random.fork_rng(devices=[]):  # weights that a checkpoint lacks must be the same each time
            torch.default_generator.manual_seed(0)
            yield
    except ImportError as error:
        raise missing_extra(name, extra, error) from None
    except Exception as error:  # the hub, the network and each kind of weights file have errors of their own
        cause = str(error).strip().partition("\n")[0]
        raise HopsageError(
            f"Cannot open {name!r} as a model for {extra}. Give a name on Hugging Face or a local folder. ({cause})"
        ) from error
