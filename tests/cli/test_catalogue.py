import shutil

import pandas as pd
import pytest

import hopsage
from hopsage.models.living.replay import Removal, record_of
from hopsage.storage import folder


@pytest.fixture
def copy(saved, tmp_path):
    return shutil.copytree(saved, tmp_path / "model")


def test_new_items_can_be_listed_after_an_update(run, copy, tmp_path):
    (new := tmp_path / "new.csv").write_text("item_id,title,colour\n900,A plain thing,red\n901,A plain thing,green\n")
    assert "Added 2 items" in run("update", copy, "--items", new).err
    lists = run("recommend", copy, "--user", "u0", "--user", "u1", "--among", new, "-k", 1).table
    assert lists["item_id"].tolist() == ["900", "901"]


def test_two_updates_at_once_both_count(start, copy, tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.csv").write_text(f"item_id,colour\n{name},red\n")
    with (
        start("update", copy, "--items", tmp_path / "a.csv") as one,
        start("update", copy, "--items", tmp_path / "b.csv") as two,
    ):
        assert (one.wait(), two.wait()) == (0, 0)
    assert set(hopsage.load(copy).embeddings()["item_id"][60:]) == {"a", "b"}


def test_a_failed_update_leaves_the_model_alone(run, copy, tmp_path):
    before = (copy / "CURRENT").read_text()
    run("update", copy, "--items", tmp_path / "absent.csv").assert_refused("absent.csv")
    run("update", tmp_path / "absent", "--items", "x.csv").assert_refused("no model")
    assert (copy / "CURRENT").read_text() == before


def test_explain_gives_the_table_that_python_does(run, saved, loaded):
    table = run("explain", saved, "--user", "u0", "--item", "003").table
    pd.testing.assert_frame_equal(table, loaded.explain("u0", "003"), check_dtype=False, atol=1e-5)


def test_items_alone_train_a_model(run, shop, tmp_path):
    assert run("train", "recommender", "--items", shop / "items.csv", "-o", tmp_path / "model").status == 0
    assert set(run("similar", tmp_path / "model").table["source"]) == {"content"}
    run("train", "recommender", "-o", tmp_path / "other").assert_refused("interactions")


def test_evaluate_prints_a_table_and_writes_a_report(run, shop, tmp_path):
    command = "evaluate", shop / "sales.csv", "--items", shop / "items.csv", "--hidden", 8, "--max-steps", 5, "-k", 7
    result = run(*command, "-o", tmp_path / "report.html")
    assert all(word in result.out for word in ("NDCG@7", "item-kNN", "Pixie"))
    assert "NDCG@7" in (tmp_path / "report.html").read_text("utf-8")
    run(*command, "-o", tmp_path / "report.pdf").assert_refused(".html")


def test_removing_nothing_saves_no_version(run, copy):
    result = run("remove", copy, "--item", "absent", "--unknown", "skip")
    assert (result.status, hopsage.load(copy).version) == (0, 1)
    assert "Removed 0 items" in result.err
    assert "Saved as version 2" in run("remove", copy, "--item", "absent", "--item", "007", "--unknown", "skip").err


def test_info_says_when_a_server_has_writes_that_it_does_not_count(run, copy):
    assert "latest writes" not in run("info", copy).out
    folder.append(hopsage.load(copy).origin, record_of([Removal(remove={"items": ["007"]})]))
    assert "latest writes" in run("info", copy).out
