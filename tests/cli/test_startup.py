"""What a command imports and compiles before it answers."""

import io
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pandas as pd
import pytest

import hopsage
from hopsage.console import compiling

# Asks each model for lists, and prints how many signatures each kernel has been called with.
FORMS = """
import gc, sys
import hopsage
from numba.core.dispatcher import Dispatcher

for model in map(hopsage.load, sys.argv[1:]):
    model.similar_items(model.recommend(k=3)["item_id"][:1])
for kernel in gc.get_objects():
    if isinstance(kernel, Dispatcher) and kernel.signatures and kernel.stats.cache_path:
        print(kernel.__name__, len(kernel.signatures))
"""


@pytest.fixture
def traced(start, saved):
    """Runs a command as a process. Gives its output, its messages, and the modules that it imported."""

    def traced(arguments):
        words = (saved if word == "MODEL" else word for word in arguments.split())
        with start(*words, python=["-v"]) as child:
            out, err = child.communicate()
        assert child.returncode == 0
        return out, err, {line.split("'")[1] for line in err.splitlines() if line.startswith("import '")}

    return traced


@pytest.mark.parametrize(
    ("arguments", "word"),
    [("--help", "recommend"), ("train recommender --help", "fanouts"), ("info MODEL", "hidden = 16")],
)
def test_help_and_info_import_neither_torch_nor_numba(traced, arguments, word):
    out, _, imported = traced(arguments)
    assert word in out
    assert "typer" in imported
    assert not imported & {"torch", "numba", "pandas"}


@pytest.mark.parametrize(
    ("arguments", "method"), [("similar MODEL --item 007", "similar_items"), ("recommend MODEL --user u1", "recommend")]
)
def test_one_list_compiles_nothing_the_second_time_and_imports_little(traced, loaded, arguments, method):
    wanted = getattr(loaded, method)([arguments.split()[-1]])
    out, err, imported = traced(arguments)
    assert list(pd.read_csv(io.StringIO(out), dtype=str)["item_id"]) == list(wanted["item_id"])
    assert compiling.text not in err
    assert "numba" in imported
    assert not imported & {"torch", "pandas", "scipy", "faiss", "numba.np.npyimpl"}


def test_a_filter_may_still_bring_pandas(traced, loaded):
    out, _, imported = traced("similar MODEL --item 007 --where colour=red --exclude 003")
    wanted = loaded.similar_items(["007"], where={"colour": "red"}, exclude=["003"])
    assert list(pd.read_csv(io.StringIO(out), dtype=str)["item_id"]) == list(wanted["item_id"])
    assert "pandas" in imported


def test_an_export_imports_little(traced, loaded):
    out, _, imported = traced("embed MODEL")
    assert list(pd.read_csv(io.StringIO(out), dtype=str)["item_id"]) == list(loaded.embeddings()["item_id"])
    assert not imported & {"torch", "pandas", "scipy"}


def test_an_update_brings_pandas_when_its_table_needs_it(traced, tmp_path):
    rows = [{"user_id": n % 5, "item_id": n % 7, "time": f"{n + 1} March 2024"} for n in range(25)]
    items = [{"item_id": n, "title": f"Plain thing number {n}"} for n in range(7)]
    model = hopsage.Recommender(hidden=8, max_steps=1, verbose=False).fit(rows, items)
    model.save(tmp_path / "model")
    (more := tmp_path / "more.csv").write_text("user_id,item_id,time\n1,8,2 April 2024\n2,8,\n")
    (new := tmp_path / "new.csv").write_text("item_id,title\n8,Plain thing at last\n9,\n")
    assert "pandas" in traced(f"update {tmp_path / 'model'} --interactions {more} --items {new}")[2]
    updated = hopsage.load(tmp_path / "model")
    assert updated.recommend().equals(model.update(more, new).recommend())
    assert updated.graph.edges.time.tolist() == model.graph.edges.time.tolist()


@pytest.mark.parametrize(
    ("arguments", "told"),
    [
        ("similar model --item 007", True),
        ("refresh model", True),
        ("refresh model --quiet", False),
        ("train recommender absent.csv -o new", True),
        ("train recommender absent.csv -o new --quiet", False),
        ("train recommender absent.csv -o new --config quiet.toml", False),
    ],
)
def test_a_command_tells_of_compiling_unless_it_is_quiet(run, saved, tmp_path, monkeypatch, capsys, arguments, told):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(saved, "model")  # which was trained with verbose=False
    (tmp_path / "quiet.toml").write_text("verbose = false")
    run(*arguments.split())
    monkeypatch.setattr(compiling, "said", False)
    compiling.say_once()
    assert (compiling.text in capsys.readouterr().err) == told


def test_one_compiled_form_of_each_kernel_answers_for_all_models(saved):
    older = sorted(Path(__file__).parents[1].glob("saved/*/recommender"))
    done = subprocess.run([sys.executable, "-c", FORMS, saved, *older], capture_output=True, text=True, check=True)
    forms = dict(line.split() for line in done.stdout.splitlines())
    assert len(older) > 1
    assert forms["follow_trails"] == "1"
    assert set(forms.values()) == {"1"}, forms


@pytest.mark.skipif(not find_spec("triton"), reason="This build of PyTorch has no Triton.")
def test_a_command_that_brought_triton_ends_with_no_warnings(saved):
    command = sys.executable, "-c", "import triton; from hopsage.cli.app import main; main()", "similar", saved
    done = subprocess.run([*command, "--item", "007"], capture_output=True, text=True, check=True)
    assert "query_item_id" in done.stdout
    assert "leaked" not in done.stderr
