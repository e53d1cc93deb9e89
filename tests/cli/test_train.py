import shutil
import signal
from pathlib import Path

import pandas as pd
import pytest

import hopsage

QUICK = ("--hidden", 16, "--max-steps", 10)


@pytest.fixture(autouse=True)
def in_a_copy_of_the_shop(shop, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(shop, tmp_path / "shop"))


def contents():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def test_the_command_trains_the_model_that_python_does(run, loaded):
    result = run("train", "recommender", "sales.csv", "--items", "items.csv", "-o", "new", *QUICK)
    assert (result.status, result.out) == (0, "")
    for line in "1,200 interactions", "title (text), colour (category)", "10 steps", "Saved in new":
        assert line in result.err
    assert hopsage.load("new").recommend().equals(loaded.recommend())


def test_flags_override_the_config_which_overrides_the_preset(run):
    Path("run.toml").write_text('preset = "paper"\nhidden = 8\nmax-steps = 2\nseed = 5\nfanouts = [9]\nwalks = 30\n')
    flags = ["--hidden", 12, "--fanouts", "4,3", "--ignore", "title", "--metadata", "colour", "--quiet"]
    result = run(
        "train", "recommender", "sales.csv", "--items", "items.csv", "-o", "model", "--config=run.toml", *flags
    )
    assert (result.status, result.out, result.err) == (0, "", "")
    wanted = {"hidden": 12, "fanouts": (4, 3), "ignore": ("title",), "metadata": ("colour",)}
    wanted |= {"max_steps": 2, "random_state": 5, "walks": 30, "loss": "margin"}
    assert hopsage.load("model").settings.model_dump(include=set(wanted)) == wanted


def test_named_columns_are_used_and_remembered_for_among(run):
    rows = pd.read_csv("sales.csv", dtype=str).set_axis(["Who", "What"], axis=1).assign(On="2024-05-01", Many=2)
    rows.to_csv("named.csv", index=False, sep=";")
    flags = ["--user-col", "Who", "--item-col", "What", "--time-col", "On", "--weight-col", "Many"]
    result = run("train", "recommender", "named.csv", "-o", "new", *flags, *QUICK)
    assert "Who as user, What as item, On as time, Many as weight" in result.err
    for header in "What", "item_id":
        Path("stock.csv").write_text(f"shelf,{header}\n1,007\n2,008\n")
        assert set(run("similar", "new", "--item", "000", "--among", "stock.csv").table["item_id"]) == {"007", "008"}


@pytest.mark.parametrize(
    ("arguments", "text", "words"),
    [
        ("absent.csv", "", ["absent.csv"]),
        ("sales.csv --items absent.csv", "", ["absent.csv"]),
        ("given.csv", "", ["given.csv", "empty"]),
        ("given.csv", "user_id,item_id\n", ["given.csv", "empty"]),
        ("given.csv", "who,item_id\na,b\n", ["'who'", "--user-col"]),
        ("given.csv", "user_id,item_id\na,b\na,c,d\nb,c\n", ["given.csv", "3"]),
        ("sales.csv --items given.csv", "item_id,size\nx,1\n", ["shares no id"]),
        ("sales.csv --weight-col stars", "", ["'stars'"]),
        ("sales.csv --hiden 8", "", ["hiden"]),
        ("sales.csv --hidden wide", "", ["hidden", "'wide'"]),
        ("sales.csv --loss hinge", "", ["'hinge'", "'softmax'"]),
        ("sales.csv --config absent.toml", "", ["absent.toml"]),
        ("sales.csv --config given.toml", "hidden: 8\n", ["given.toml", "line 1"]),
        ("sales.csv --config given.toml", "hiden = 8\n", ["'hiden'", "'hidden'"]),
        ("sales.csv --config given.toml", "epochs = -1\n", ["epochs", "-1"]),
    ],
    ids=str,
)
def test_a_mistake_is_a_short_message_and_leaves_the_old_model(run, arguments, text, words):
    for name in "given.csv", "given.toml":
        Path(name).write_text(text)
    before = contents()
    run("train", "recommender", *arguments.split(), "-o", "model").assert_refused(*words)
    assert contents() == before


@pytest.mark.parametrize("target", [".", "items.csv"])
def test_an_output_that_is_not_a_model_is_refused_before_training(run, target):
    before = contents()
    result = run("train", "recommender", "sales.csv", "-o", target, *QUICK)
    result.assert_refused("Choose")
    assert "interactions" not in result.err
    assert contents() == before


def test_ctrl_c_stops_the_progress_bar_cleanly_and_leaves_the_old_model(terminal):
    before = contents()
    with terminal("train", "recommender", "sales.csv", "-o", "model", "--hidden=16", "--max-steps=20000") as (
        child,
        read,
    ):
        assert "loss" in read(until="validation")
        child.send_signal(signal.SIGINT)
        rest = read()
        assert child.wait() == 130
    assert "Traceback" not in rest
    assert "\x1b[?25h" in rest, "the cursor is still hidden"
    assert "--resume" in rest
    assert {path: held for path, held in contents().items() if "training-checkpoint" not in path.parts} == before
