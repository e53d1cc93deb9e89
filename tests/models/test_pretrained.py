"""With tiny models of the real architectures, made here with random weights, so that nothing is downloaded."""

import shutil
import sys

import numpy as np
import pandas as pd
import pytest
import torch
import transformers
from PIL import Image

import hopsage
from hopsage import HopsageError

COLOURS = ["red", "green", "blue", "yellow"]
SMALL = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}


def save_image_model(folder, seed):
    torch.manual_seed(seed)
    transformers.Dinov2Model(transformers.Dinov2Config(image_size=28, initializer_range=0.5, **SMALL)).save_pretrained(
        folder
    )
    transformers.BitImageProcessorPil(size={"shortest_edge": 28}, crop_size=28).save_pretrained(folder)


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pretrained")
    save_image_model(folder / "image", 0)
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *COLOURS]
    transformers.BertModel(transformers.BertConfig(vocab_size=9, intermediate_size=16, **SMALL)).save_pretrained(
        folder / "text"
    )
    transformers.BertTokenizer({word: number for number, word in enumerate(words)}).save_pretrained(folder / "text")
    return folder


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("HOPSAGE_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def photos(tmp_path):
    """Writes a table of photos, beside them, and gives its path."""

    def photos(ids, name="shop", id_column="item_id"):
        (tmp_path / name / "photos").mkdir(parents=True)
        for number in ids:
            Image.new("RGB", (30 + number, 40), COLOURS[number % 4]).save(tmp_path / name / "photos" / f"{number}.png")
        pd.DataFrame({id_column: ids, "photo": [f"photos/{n}.png" for n in ids]}).to_csv(
            tmp_path / name / "items.csv", index=False
        )
        return tmp_path / name / "items.csv"

    return photos


def same_colour(lists):
    return (lists.iloc[:, 0] % 4 == lists["item_id"] % 4).all()


def test_photos_alone_place_items_and_later_ones_once_the_first_are_gone(models, photos, tmp_path):
    hopsage.Recommender(image_model=models / "image").fit(items=photos(range(24))).save(tmp_path / "model")
    shutil.rmtree(tmp_path / "shop")
    model = hopsage.load(tmp_path / "model").update(items=photos(range(24, 28), "later"))
    assert same_colour(model.similar_items(k=6, method="content"))


def test_text_vectors_are_those_of_sentence_transformers(models):
    from sentence_transformers import SentenceTransformer

    titles = ["red green", None, "blue blue blue yellow", "red green", " ", "yellow thing"]
    model = hopsage.Recommender(text_model=models / "text", precision="fp32").fit(
        items=pd.DataFrame({"id": range(6), "title": titles})
    )
    found = model.graph.subjects.columns["title (text model)"].to_pylist()
    assert [vector is None for vector in found] == [False, True, False, False, True, False]
    expected = SentenceTransformer(str(models / "text")).encode([titles[row] for row in (0, 2, 3, 5)])
    np.testing.assert_allclose([vector for vector in found if vector], expected, atol=1e-5)


def test_broken_images_are_counted_and_treated_as_missing(models, photos, capsys):
    path = photos(range(24))
    (path.parent / "photos/0.png").write_bytes((path.parent / "photos/0.png").read_bytes()[:60])
    (path.parent / "photos/1.png").write_text("<html>not found</html>")
    (path.parent / "photos/2.png").unlink()
    path.write_text(path.read_text().replace("photos/3.png", "https://example.invalid/3.png").replace("s/4", "s\\4"))
    model = hopsage.Recommender(image_model=models / "image").fit(items=path)
    said = capsys.readouterr().err
    assert all(words in said for words in ("20 images", "2 broken", "not a readable image", "no such file", "a URL"))
    assert model.similar_items(range(6), k=1)["source"].tolist() == ["popular"] * 4 + ["content"] * 2


def test_the_cache_goes_by_what_an_image_holds(models, photos, monkeypatch):
    shown, forward = [], transformers.Dinov2Model.forward
    monkeypatch.setattr(
        transformers.Dinov2Model,
        "forward",
        lambda self, pixel_values: shown.append(len(pixel_values)) or forward(self, pixel_values),
    )
    model, path = hopsage.Recommender(image_model=models / "image"), photos(range(40))
    first = model.fit(items=path).similar_items()
    assert model.fit(items=photos(range(40), "copy")).similar_items().equals(first)
    Image.new("RGB", (9, 9), "black").save(path.parent / "photos/5.png")
    model.fit(items=path)
    assert shown == [32, 8, 1]


def test_a_model_whose_weights_have_changed_is_refused(photos, tmp_path):
    save_image_model(tmp_path / "net", 0)
    model = hopsage.Recommender(image_model=tmp_path / "net").fit(items=(path := photos(range(8))))
    save_image_model(tmp_path / "net", 1)
    with pytest.raises(HopsageError, match="other weights"):
        model.update(items=path)


def test_a_classifier_embeds_the_photos_of_another_graph(models, photos, train):
    def graph(ids, name):
        edges = pd.DataFrame({"source": ids[:2], "target": ids[4:6]})
        return hopsage.Graph.from_tables(edges, photos(ids, name, "node_id"))

    model = train(
        hopsage.NodeClassifier, graph(range(40), "a"), np.arange(40) % 4, image_model=models / "image", max_steps=60
    )
    assert model.predict(graph=graph(range(40, 52), "b"))["label"].tolist() == [0, 1, 2, 3] * 3


def test_evaluation_compares_text_image_and_both(models, photos, interactions):
    table = pd.read_csv(path := photos(range(100)))
    table.assign(title=[f"thing of size{n % 7} and {n}" for n in range(100)]).to_csv(path, index=False)
    found = hopsage.evaluate(interactions, path, image_model=models / "image", hidden=8, max_steps=2)
    recall = found.table.query("task == 'for you' and items == 'all' and measure == 'scaled MRR'").set_index("method")
    assert {"content: text", "content: image", "content: both"} <= set(recall.index)
    assert list(found.spreads) == ["embedding", "content: text", "content: image", "content: both"]


@pytest.mark.parametrize(
    ("setting", "folder", "photo", "words"),
    [
        ("image_model", "image", "absent.jpg", "No image in column 'photo'.*no such file"),
        ("image_model", "image", "a plain word", "no column.*image paths"),
        ("image_model", "", "absent.jpg", "Cannot open"),
        ("image_model", "text", "absent.jpg", "Cannot open"),
        ("text_model", "", "a plain word", "Cannot open"),
    ],
)
def test_what_cannot_work_is_refused_with_its_cause(models, setting, folder, photo, words):
    with pytest.raises(HopsageError, match=words):
        hopsage.Recommender(**{setting: models / folder}).fit(items=pd.DataFrame({"id": [1, 2], "photo": photo}))


def test_a_missing_extra_says_what_to_install(models, monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.raises(HopsageError, match="needs the extra 'text'"):
        hopsage.Recommender(text_model=models / "text").fit(items=pd.DataFrame({"id": [1, 2], "title": ["a b", "c d"]}))


def test_a_photo_that_is_out_of_reach_keeps_its_vector(models, photos):
    model = hopsage.Recommender(image_model=models / "image").fit(items=(path := photos(range(8))))
    before = model.similar_items()
    assert model.update(items=pd.read_csv(path)).similar_items().equals(before)
