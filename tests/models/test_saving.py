import pickle
import subprocess
import sys

import pytest

import hopsage
from hopsage import HopsageError


def assert_same_answers(first, second, vectors):
    for ask in [
        lambda model: model.recommend(),
        lambda model: model.recommend([999, 3], where={"tags": "brand1", "price": [1.5, 6.5]}, exclude=[1]),
        lambda model: model.recommend_for([8, 4]),
        lambda model: model.similar_items(),
        lambda model: model.graph.important_neighbors([0, 1]),
        lambda model: vectors(model),
        lambda model: vectors(model, "users"),
    ]:
        assert len(answer := ask(first))
        assert ask(second).equals(answer)
    assert first.settings == second.settings


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_a_loaded_model_gives_the_same_answers(fit, interactions, items, vectors, tmp_path, preset):
    rows = interactions.assign(time=1_700_000_000 - interactions.index, weight=1 + interactions.index % 3)
    model = fit(rows, items, preset=preset)
    model.save(tmp_path / "first")
    hopsage.load(tmp_path / "first").save(str(tmp_path / "second"))
    assert_same_answers(model, hopsage.load(tmp_path / "second"), vectors)


def test_an_open_model_outlives_its_replacement_on_disk(fit, model, vectors, tmp_path):
    model.save(tmp_path)
    opened, newer = hopsage.load(tmp_path), fit(random_state=1)
    newer.save(tmp_path)
    newer.save(tmp_path)
    assert_same_answers(model, opened, vectors)
    assert hopsage.load(tmp_path).recommend().equals(newer.recommend())


def test_a_model_can_be_sent_to_another_process(model, vectors, tmp_path):
    model.save(tmp_path)
    assert_same_answers(model, pickle.loads(pickle.dumps(hopsage.load(tmp_path))), vectors)


def test_a_folder_of_other_files_is_neither_read_nor_replaced(model, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    for call in hopsage.load, model.save:
        with pytest.raises(HopsageError, match="not a hopsage model"):
            call(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def test_loading_and_answering_do_not_import_torch(model, tmp_path):
    model.save(tmp_path)
    script = """
import sys, hopsage
model = hopsage.load(sys.argv[1])
model.similar_items([1]), model.recommend_for([1]), model.embeddings("users"), model.graph.important_neighbors([1])
print(model.recommend([0], k=3, where={"department": "wool"})["item_id"].tolist(), "torch" in sys.modules)
"""
    printed = subprocess.check_output([sys.executable, "-c", script, tmp_path], text=True)
    assert printed == f"{model.recommend([0], k=3, where={'department': 'wool'})['item_id'].tolist()} False\n"


def test_a_model_does_not_overwrite_an_update_to_what_it_saved(fit, tmp_path):
    (model := fit()).save(tmp_path)
    hopsage.load(tmp_path).update([{"user_id": "ann", "item_id": 1}]).save(tmp_path)
    with pytest.raises(HopsageError, match="has changed since"):
        model.save(tmp_path)
    fit(random_state=1).save(tmp_path)
    model.save(tmp_path)
