"""Real servers on loopback ports, each in a thread, over a copy of a small model."""

import shutil
import threading
import time
from contextlib import ExitStack, contextmanager

import httpx
import numpy as np
import pandas as pd
import pytest
from PIL import Image

import hopsage
from hopsage.server.running import listening

SMALL = {"hidden": 16, "max_steps": 5, "threads": 1, "verbose": False}


@pytest.fixture(scope="session")
def tables():
    """Users u0 to u79 buy the items i whose number agrees with theirs modulo 4. Two ids hold a slash."""
    random, names = np.random.default_rng(0), [*(f"i{n}" for n in range(38)), "a/b", "/../c?#%"]
    rows = [(f"u{u}", names[4 * place + u % 4]) for u in range(80) for place in random.choice(10, 4, replace=False)]
    items = pd.DataFrame(
        {
            "item_id": names,
            "title": ["</b><img src=x onerror=alert(1)>", *(f"Plain thing number {n}" for n in range(1, 40))],
            "colour": ["red", "green", "blue", "<i>grey</i>"] * 10,
            "price": np.arange(40) + 0.5,
            "photo": [f"{n % 2}.png" for n in range(40)],
        }
    )
    return pd.DataFrame(rows, columns=["user_id", "item_id"]), items


@pytest.fixture(scope="session")
def train(tables):
    def train(**settings):
        return hopsage.Recommender(**SMALL | settings).fit(*tables)

    return train


@pytest.fixture(scope="session")
def saved(train, tmp_path_factory):
    """A folder of models, by kind. Node ids have 19 digits, which JavaScript would round."""
    folder, rows = tmp_path_factory.mktemp("saved"), np.arange(60)
    ids = 2**62 + rows
    edges = pd.DataFrame({"source": np.tile(ids, 2), "target": ids[np.r_[rows + 3, rows + 9] % 60]})
    graph = hopsage.Graph.from_tables(edges, pd.DataFrame({"node_id": ids, "size": rows % 3 + rows / 100}))
    train().save(folder / "recommender")
    small = SMALL | {"fanouts": (3,)}
    hopsage.NodeClassifier(**small).fit(graph, np.array(["x", "y", "z"])[rows % 3]).save(folder / "classifier")
    hopsage.NodeEmbedder(**small).fit(graph).save(folder / "embedder")
    hopsage.LinkPredictor(**small).fit(graph).save(folder / "link-predictor")
    return folder


@pytest.fixture
def copy(saved, tmp_path):
    return lambda kind: shutil.copytree(saved / kind, tmp_path / kind)


@pytest.fixture
def folder(copy):
    return copy("recommender")


@pytest.fixture
def images(tmp_path):
    """An image folder, with secret.png beside it, and links inside it that lead there."""
    (images := tmp_path / "images").mkdir()
    for path, colour in (images / "0.png", "red"), (images / "1.png", "blue"), (tmp_path / "secret.png", "green"):
        Image.new("RGB", (30, 40), colour).save(path)
    (images / "link.png").symlink_to(tmp_path / "secret.png")
    (images / "up").symlink_to(tmp_path)
    return images


@pytest.fixture
def escapes(images):
    """Ways to name the image that is outside the folder."""
    return [
        "../secret.png",
        "..\\secret.png",
        " ../secret.png",
        "link.png",
        "up/secret.png",
        f"{images.parent}/secret.png",
    ]


@pytest.fixture
def serving():
    """Gives a client, which sends the token if the server has one."""

    @contextmanager
    def serving(path, token="sesame", images=None, **options):
        with listening(path, "127.0.0.1", 0, token, images, **options) as server:
            (thread := threading.Thread(target=server.answer_until_stopped)).start()
            headers = {"Authorization": f"Bearer {token}"} if token else {}
            try:
                with httpx.Client(base_url=server.url, headers=headers, timeout=120, trust_env=False) as client:
                    yield client
            finally:
                server.should_exit = True
                thread.join()

    return serving


@pytest.fixture
def serve(serving):
    """The same, until the test ends."""
    with ExitStack() as running:
        yield lambda *given, **options: running.enter_context(serving(*given, **options))


@pytest.fixture
def client(serve, folder):
    return serve(folder)


@pytest.fixture
def soon():
    def soon(holds):
        deadline = time.monotonic() + 60
        while not holds():
            assert time.monotonic() < deadline
            time.sleep(0.05)

    return soon


@pytest.fixture(scope="session")
def rows_of():
    """The rows of an answer that has to be a success."""

    def rows_of(response):
        assert response.status_code == 200, response.text
        return response.json()["items"]

    return rows_of
