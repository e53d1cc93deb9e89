import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest


def assert_same(table, wanted):
    assert len(wanted)
    pd.testing.assert_frame_equal(table, wanted, check_dtype=False, atol=1e-6)


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("", {}),
        ("--user u7 --user stranger -k 3", {"user_ids": ["u7", "stranger"], "k": 3}),
        ("--method popular --include-seen", {"method": "popular", "include_seen": True}),
        ("--where colour=red --where colour=blue", {"where": {"colour": ["red", "blue"]}}),
        ("--exclude 007 --exclude gone --unknown skip", {"exclude": ["007"]}),
    ],
    ids=str,
)
def test_recommend_pipes_what_python_returns(run, saved, loaded, flags, options):
    result = run("recommend", saved, *flags.split())
    assert_same(result.table, loaded.recommend(**options))


def test_similar_pipes_what_python_returns(run, saved, loaded):
    assert_same(run("similar", saved).table, loaded.similar_items())
    flags = ["--item", "007", "--item", "7", "--unknown", "skip", "--where", "colour=red", "-k", 4]
    assert_same(run("similar", saved, *flags).table, loaded.similar_items(["007"], 4, where={"colour": "red"}))


@pytest.mark.parametrize(
    "text", ["item_id\n007\n010\n", "Stock;Item ID\r\n3;010\r\n1;007\r\n", "user_id,item_id\na,007\nb,010\nc,007\n"]
)
def test_among_reads_the_item_column_of_any_table(run, saved, tmp_path, text):
    (tmp_path / "stock.csv").write_text(text)
    lists = run("similar", saved, "--item", "000", "--among", tmp_path / "stock.csv").table
    assert sorted(lists["item_id"]) == ["007", "010"]


def test_an_empty_result_still_has_its_header(run, saved):
    result = run("recommend", saved, "--where", "colour=pink")
    assert result.out == "user_id,item_id,score,rank,source\n"
    assert "meets --where colour=pink" in result.err
    assert not run("recommend", saved, "--where", "colour=red").err


READERS = {
    "csv": lambda path: pd.read_csv(path, dtype={"item_id": str}),
    "parquet": pd.read_parquet,
    "jsonl": lambda path: pd.DataFrame(map(json.loads, path.read_text().splitlines())),
}


@pytest.mark.parametrize("extension", READERS)
def test_the_extension_picks_the_format(run, saved, loaded, tmp_path, extension):
    path = tmp_path / f"out.{extension}"
    result = run("recommend", saved, "-o", path)
    assert (result.status, result.out) == (0, "")
    assert_same(READERS[extension](path), loaded.recommend())
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("extension", READERS)
@pytest.mark.parametrize(("flags", "of"), [([], "items"), (["--users"], "users")])
def test_exported_vectors_lose_no_digits(run, saved, loaded, tmp_path, extension, flags, of):
    path = tmp_path / f"out.{extension}"
    assert run("embed", saved, *flags, "-o", path).status == 0
    table, wanted = READERS[extension](path), loaded.embeddings(of)
    vectors = table["vector"].map(json.loads) if extension == "csv" else table["vector"]
    assert list(table) == list(wanted)
    assert table.iloc[:, 0].tolist() == wanted.iloc[:, 0].tolist()
    assert np.array_equal(np.stack(vectors).astype(np.float32), np.stack(wanted["vector"]))


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("similar --item 7", ["Unknown item '7'", "--unknown skip"]),
        ("recommend -k 0", ["k must be"]),
        ("recommend --method magic", ["'magic'", "popular"]),
        ("recommend --where red", ["COLUMN=VALUE"]),
        ("recommend --where colour>3", ["all numbers or all dates", "'colour'"]),
        ("recommend --where size=3", ["'size'", "'colour'"]),
        ("recommend --among absent.csv", ["absent.csv"]),
        ("recommend --user caf\udce9", ["Unicode"]),
    ],
    ids=ascii,
)
def test_a_mistake_is_a_short_message_and_leaves_the_old_output(run, saved, tmp_path, arguments, words):
    (old := tmp_path / "out.csv").write_text("yesterday")
    run(*arguments.split(), saved).assert_refused(*words)
    run(*arguments.split(), saved, "-o", old).assert_refused(*words)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["yesterday"]


@pytest.mark.parametrize(("name", "word"), [("out.xml", ".parquet"), ("absent/out.csv", "no folder")])
def test_an_output_that_cannot_be_written_is_refused(run, saved, tmp_path, name, word):
    run("recommend", saved, "-o", tmp_path / name).assert_refused(word)


@pytest.mark.parametrize("command", ["recommend", "similar", "embed", "info"])
def test_a_missing_model_says_how_to_make_one(run, tmp_path, command):
    run(command, tmp_path / "absent").assert_refused("absent", "hopsage train")


def messages_of(child):
    return [line for line in child.stderr if not line.startswith("Compiling")]


def test_a_reader_that_stops_early_causes_no_noise(start, saved):
    with start("recommend", saved, "-k", 50) as child:
        assert child.stdout.readline() == "user_id,item_id,score,rank,source\n"
        child.stdout.close()
        assert messages_of(child) == []


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_behind_a_redirect_is_a_short_message(start, saved):
    with Path("/dev/full").open("w") as full, start("recommend", saved, "--user", "u1", stdout=full) as child:
        (message,) = messages_of(child)
        assert "No space left" in message
        assert child.wait() == 2


def test_a_terminal_gets_a_table_in_which_titles_stay_text(terminal, saved):
    with terminal("similar", saved, "-k", 59) as (child, read):
        shown = read()
        assert child.wait() == 0
    assert "\x1b[2J" not in shown
    shown = re.sub(r"\x1b\[[0-9;]*m", "", shown)
    assert re.search(r"query_item_id +item_id +title +score +rank +source", shown)
    assert re.search(r"000 +001 +\[bold red\]Loud\[/bold red\] kettle :smile: +-?\d+\.\d{3} ", shown)
    assert "An unopened [/tag] here" in shown
    assert "first 200 rows" in shown


@pytest.mark.parametrize("command", [("similar", "--item", "000"), ("recommend", "--user", "u0", "--include-seen")])
@pytest.mark.parametrize(
    ("text", "option", "value"), [("007\n008\n", "--columns", "item_id"), ("code\n007\n008\n", "--item-col", "code")]
)
def test_among_takes_the_options_that_its_refusal_suggests(run, saved, tmp_path, command, text, option, value):
    (tmp_path / "stock.txt").write_text(text)
    asked = command[0], saved, *command[1:], "--among", tmp_path / "stock.txt"
    run(*asked).assert_refused(option)
    assert set(run(*asked, option, value).table["item_id"]) == {"007", "008"}
