import re

import pytest

import hopsage
from hopsage.cli.shop import generate_shop


def test_info_describes_the_data_and_the_training(run, saved):
    result = run("info", saved)
    assert (result.status, result.err) == (0, "")
    for line in "recommender", "1,200 interactions", "60 items", "200 users", "colour (category)", "10 steps":
        assert line in result.out


def test_an_unknown_command_is_refused(run):
    run("recomend").assert_refused("recomend")


def test_the_demo_says_that_its_shop_is_made_up_and_shows_sensible_titles(run, tmp_path):
    result, items = run("demo", "-o", tmp_path / "demo"), generate_shop()[1].set_index("item_id")
    assert result.status == 0
    assert "made up" in result.err
    assert re.findall(r"For shopper u\d|Related to", result.out) == ["For shopper u1", "For shopper u2", "Related to"]
    model = hopsage.load(tmp_path / "demo")
    for title in items["title"][model.recommend(["u1", "u2"], k=5)["item_id"]]:
        assert title in result.out
    related, department = model.similar_items(k=5), items["department"]
    assert (related["query_item_id"].map(department) == related["item_id"].map(department)).mean() > 0.9


def test_help_lists_the_first_steps_first(run):
    listed = re.findall(r"(?m)^\W+(\w+)  ", re.sub(r"\x1b\[[0-9;]*m", "", run("--help").out.partition("Commands")[2]))
    assert listed[:4] == ["demo", "train", "evaluate", "recommend"]


@pytest.mark.parametrize("command", ["", "train", "train classifier", "evaluate recommender", "recommend", "serve"])
def test_help_asks_for_no_value_after_a_switch(run, command):
    shown = re.sub(r"\x1b\[[0-9;]*m", "", run(*command.split(), "--help").out)
    assert re.search(r"--help +Show this", shown) and "bool" not in shown.lower()
