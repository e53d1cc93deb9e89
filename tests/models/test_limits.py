"""Refusals that must come before the work, and model files that have been altered."""

import json
import resource
import shutil
import subprocess
import sys
import zlib
from pathlib import Path

import numpy as np
import pytest

import hopsage
from hopsage.storage.files import checksum
from hopsage.storage.version import FORMAT_VERSION

TOO_MUCH = """
import numpy as np, pandas as pd, hopsage
random = np.random.default_rng(0)
source, target = random.integers(400_000, size=(2, 500_000))
graph, labels = hopsage.Graph.from_arrays(source, target, np.ones(400_000).cumsum()), np.arange(400_000) % 2
shop = hopsage.Recommender(hidden=2).fit(items=pd.DataFrame({"item_id": range(50_000), "x": range(50_000)}))
for attempt in (
    lambda: hopsage.NodeClassifier(fanouts=[1000] * 4, replacement=True).fit(graph, labels),
    lambda: hopsage.NodeEmbedder(hidden=4096, id_vectors=True).fit(graph),
    lambda: shop.similar_items(k=10**9),
    lambda: graph.important_neighbors(walks=10_000, top=30_000),
    lambda: hopsage.Graph.from_arrays([0], [1], nodes=10**12),
):
    try:
        attempt()
    except hopsage.HopsageError as error:
        print(error)
"""


def test_what_cannot_fit_is_refused_under_a_cap_on_memory_and_time():
    def capped():
        resource.setrlimit(resource.RLIMIT_AS, (12 << 30, 12 << 30))
        resource.setrlimit(resource.RLIMIT_CPU, (100, 100))

    done = subprocess.run([sys.executable, "-c", TOO_MUCH], preexec_fn=capped, capture_output=True, text=True)
    assert done.stdout.count("would need over") == 5, done.stderr


def altered(array):
    yield array[:-1] if len(array) > 1 else np.zeros((3, *array.shape[1:]), array.dtype)
    if array.dtype.kind == "i" and array.size:
        yield np.full_like(array, np.iinfo(array.dtype).max)


@pytest.mark.parametrize("kind", ["recommender", "link-predictor"])
def test_an_array_that_was_altered_along_with_its_checksum_is_refused_or_does_no_harm(kind, tmp_path):
    shutil.copytree(Path(__file__).parents[1] / "saved" / f"format-{FORMAT_VERSION}" / kind, tmp_path / "model")
    (version,) = (tmp_path / "model").glob("version-*")
    manifest, accepted = json.loads((version / "manifest.json").read_text()), set()

    def store(entry, array):
        np.save(path := version / entry["name"], array)
        entry.update(size=path.stat().st_size, crc32=checksum(path))
        (version / "manifest.json").write_text(text := json.dumps(manifest))
        (version / "manifest.crc32").write_text(str(zlib.crc32(text.encode())))

    for entry in (entry for entry in manifest["files"] if entry["name"].endswith(".npy")):
        for array in altered(whole := np.load(version / entry["name"])):
            store(entry, array)
            try:
                hopsage.load(tmp_path / "model")
                accepted.add(entry["place"][0] if entry["place"][0] != "ranker" else entry["place"][2])
            except hopsage.HopsageError as error:
                assert "damaged" in str(error)
        store(entry, whole)
    # No kernel takes a place from these. Weights are checked when a network is built from them.
    assert accepted <= {"schema", "networks", "extras", "lineage", "counts", "moments", "events"}


def test_weights_that_do_not_suit_their_network_are_refused(fit, items):
    model = fit(items=items)
    weights = model.trained.networks[0]["weights"]
    weights["encoder.tokens"] = weights["encoder.tokens"][:1]
    with pytest.raises(hopsage.HopsageError, match="damaged"):
        model.update(items=items.assign(item_id=items["item_id"] + 500))
