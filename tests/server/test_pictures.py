"""An image path from a request opens no file outside the image folder."""

import sys

import pytest
import transformers

import hopsage

opened = []
"""Names of files, while a test is listening. An audit hook cannot be removed."""


@pytest.fixture(scope="module", autouse=True)
def hook():
    sys.addaudithook(lambda event, given: event == "open" and opened and opened.append(str(given[0])))


@pytest.fixture
def images_opened():
    opened.append("")
    yield lambda: {name.rpartition("/")[2] for name in opened if name.endswith(".png")}
    opened.clear()


def test_only_pictures_inside_the_folder_are_shown(serve, folder, images, escapes):
    client = serve(folder, images=images)
    (images / "script.svg").write_text("<svg/>")
    (images / "loop.png").symlink_to(images / "loop.png")
    for path in [*escapes, "script.svg", "loop.png", "nul\0.png", "x" * 5000 + ".png", "up/images/1.png"]:
        assert client.post("/items", json=[{"item_id": "i0", "photo": path}]).status_code == 200
        answer = client.get("/explorer/picture?type=item&id=i0")
        assert answer.status_code == (200 if path == "up/images/1.png" else 404)
    assert (answer.content, answer.headers["Content-Type"]) == ((images / "1.png").read_bytes(), "image/png")
    assert serve(folder, None).get("/explorer/picture?type=item&id=i0").status_code == 404


def test_only_pictures_inside_the_folder_are_embedded_and_a_replay_reads_none(
    serving, tables, images, escapes, tmp_path, monkeypatch, images_opened
):
    monkeypatch.setenv("HOPSAGE_CACHE", str(tmp_path / "cache"))
    small = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "initializer_range": 0.5}
    transformers.Dinov2Model(transformers.Dinov2Config(image_size=28, **small)).save_pretrained(tmp_path / "eye")
    transformers.BitImageProcessorPil(size={"shortest_edge": 28}, crop_size=28).save_pretrained(tmp_path / "eye")
    tables[1][["item_id", "photo"]].to_csv(images / "items.csv", index=False)
    model = hopsage.Recommender(image_model=str(tmp_path / "eye"), verbose=False).fit(items=images / "items.csv")
    model.save(folder := tmp_path / "model")
    monkeypatch.chdir(tmp_path)  # where secret.png is, and where paths in Python's tables start from
    del opened[1:]

    with serving(folder) as client:
        assert "--images" in client.post("/items", json=[{"item_id": "new", "photo": "secret.png"}]).json()["detail"]
    with serving(folder, images=images) as client:
        for column in "photo", " PHOTO ":
            for path in [*escapes, "secret.png"]:
                answer = client.post("/items", json=[{"item_id": "new", column: path}])
                assert answer.status_code == 422 and "image folder" in answer.text
        assert client.post("/items", json=[{"item_id": "new", "Photo": "1.png"}]).status_code == 200
        assert images_opened() == {"1.png"}
        del opened[1:]
        vectors = hopsage.load(folder).embeddings().set_index("item_id")["vector"]
        model.save(folder)  # as a newly trained one would be
        assert hopsage.load(folder).embeddings()["vector"].iloc[-1].tolist() == vectors["new"].tolist()
        assert not images_opened()
    assert vectors["new"] == pytest.approx(vectors["i1"], abs=0.01) and vectors["new"] != pytest.approx(vectors["i0"])
