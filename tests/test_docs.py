"""The docs' examples run, and what the docs point to exists. docs/contributing.md gives the rules for blocks."""

import io
import os
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import ExitStack, redirect_stdout
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import hopsage
from hopsage.cli.app import main
from hopsage.models.model import Model
from hopsage.settings import Settings

ROOT = Path(__file__).parent.parent
MANUAL = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
DOCUMENTED_ADDRESS = "localhost:8000"


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


def shop_tables(random):
    users, items = np.arange(60).repeat(8), np.arange(40)
    bought = 4 * random.integers(10, size=len(users)) + users % 4
    seconds = 1_700_000_000 + random.integers(10**7, size=len(users))
    interactions = pd.DataFrame({"user_id": users, "item_id": bought, "time": seconds})
    ratings = pd.DataFrame({"userId": users, "movieId": bought, "rating": 4.5, "timestamp": seconds})
    genres = np.array(["Comedy", "Drama|Comedy", "Action|Drama", "Action"])[items % 4]
    movies = pd.DataFrame({"movieId": [*items[:-1], 3114], "title": [f"A film ({1950 + n})" for n in items]})
    interactions = interactions.assign(user_id=named("u", users), item_id=named("i", bought))
    catalogue = pd.DataFrame({"item_id": named("i", items), "colour": ["red", "green", "blue", "grey"] * 10})
    return {
        "interactions.csv": interactions,
        "interactions.parquet": interactions,
        "items.csv": catalogue.assign(price=items + 0.5),
        "items.parquet": catalogue.assign(price=items + 0.5),
        "events.csv": interactions.assign(event=random.choice(["view", "cart", "order"], len(users))),
        "orders.csv": pd.DataFrame({"Buyer": users, "Article": bought, "Quantity": 1 + bought % 3}),
        "today.csv": interactions.head(30).assign(item_id="i40", time=seconds.max() + 1),
        "arrivals.csv": pd.DataFrame({"item_id": ["i40", "i41"], "colour": "red", "price": 9.5}),
        "ml-latest-small/ratings.csv": ratings,
        "ml-latest-small/movies.csv": movies.assign(genres=genres),
        "ratings.dat": ratings,
        "movies.dat": movies.assign(genres=genres),
    }


def graph_tables(random):
    rows = np.arange(90)
    source, target = rows.repeat(3), (rows.repeat(3) + 3 * random.integers(1, 30, size=270)) % 90
    edges = pd.DataFrame({"source": named("n", source), "target": named("n", target)})
    features = pd.DataFrame({"node_id": named("n", rows), "size": rows % 3 + random.random(90)})
    nodes = features.assign(label=rows % 3, split=random.choice(["train", "train", "valid", "test"], 90))
    tissues = ["liver", "lung", "skin"]
    proteins = features.assign(node_id=rows, go_1=rows % 2, go_2=rows % 3 // 2)
    return {
        "edges.csv": edges,
        "edges.parquet": edges,
        "nodes.csv": nodes,
        "nodes.parquet": nodes.drop(columns="split"),
        "graph.txt": edges,
        "pairs.csv": pd.DataFrame({"source": ["n1", "n2"], "target": ["n5", "n9"]}),
        "other_edges.csv": edges.head(100),
        "other_nodes.csv": features,
        "contacts.csv": pd.concat(pd.DataFrame({"source": source, "target": target, "tissue": t}) for t in tissues),
        "proteins.csv": pd.concat(proteins.assign(tissue=tissue) for tissue in tissues),
    }


def bank_tables(random):
    accounts, start = np.arange(30), pd.Timestamp("2025-01-01")
    payments = pd.DataFrame({"payment_id": range(120), "payer": random.choice(accounts, 120)})
    return {
        "accounts.csv": pd.DataFrame({"account_id": accounts, "age": 20 + accounts}),
        "logins.csv": pd.DataFrame({"account_id": accounts, "device_id": accounts // 2, "time": start}),
        "payments.csv": payments.assign(
            amount=random.integers(1, 999, 120) + 0.5,
            time=pd.date_range(start, periods=120),
            is_fraud=random.integers(2, size=120),
        ),
    }


def named(letter, numbers):
    return [f"{letter}{number}" for number in numbers]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """Those that the docs name, and the model `shop`."""
    folder, random = tmp_path_factory.mktemp("docs"), np.random.default_rng(0)
    for name, table in (shop_tables(random) | graph_tables(random) | bank_tables(random)).items():
        (path := folder / name).parent.mkdir(exist_ok=True)
        if path.suffix == ".parquet":
            table.to_parquet(path)
        elif path.suffix == ".csv":
            table.to_csv(path, index=False)
        else:
            lines = table.to_csv(index=False, header=False)
            path.write_text(lines.replace(",", "::" if path.suffix == ".dat" else " "))
    hopsage.Recommender(max_steps=3).fit(folder / "interactions.csv", folder / "items.csv").save(folder / "shop")
    return folder


class Reader:
    """Types in what a page says. Commands of hopsage run in this process, so that PyTorch is imported once."""

    def __init__(self, monkeypatch, running):
        self.monkeypatch, self.running, self.variables, self.address = monkeypatch, running, {}, None

    def python(self, code):
        exec(code, self.variables)

    def toml(self, text):
        Path(text.splitlines()[0].removeprefix("# ")).write_text(text)

    def sh(self, script):
        for line, words in commands(script):
            match words:
                case ["hopsage", "serve", *arguments, "&"]:
                    self.serve(arguments)
                case ["hopsage", *arguments]:
                    self.hopsage(arguments)
                case ["export", assignment, *_]:
                    name = assignment.partition("=")[0]
                    self.monkeypatch.setenv(name, bash(f"{line}\nprintenv {name}").strip())
                case ["curl", *_] if DOCUMENTED_ADDRESS in line and self.address:
                    ours = line.replace(DOCUMENTED_ADDRESS, self.address)
                    answer = bash(ours.replace("curl", "curl -sS --fail-with-body --noproxy '*'", 1))
                    assert re.match(r'\{"items": ?\[\{|\{"version"', answer), line
                case _:
                    pytest.fail(f"Teach this test the command, or start its block with '# needs': {line}")

    def hopsage(self, arguments):
        self.monkeypatch.setattr(sys, "argv", ["hopsage", *arguments])
        with pytest.raises(SystemExit) as stopped, redirect_stdout(io.TextIOWrapper(io.BytesIO())):
            main()
        assert not stopped.value.code, arguments

    def serve(self, arguments):
        command = [sys.executable, "-m", "hopsage", "serve", *arguments, "--port", "0"]
        server = self.running.enter_context(subprocess.Popen(command, stderr=subprocess.PIPE, text=True))
        self.running.callback(server.kill)
        for line in server.stderr:
            if found := re.search(r"http://(127\.0\.0\.1:\d+)", line):
                self.address = found[1]
                return
        pytest.fail("The server did not start.")

    def glance(self, language, code):
        """At a block that cannot run here. Unknown flags are refused before `--help` is obeyed."""
        if language == "python":
            compile(code, "<docs>", "exec")
            return
        for _, words in commands(code):
            if "hopsage" in words:
                self.hopsage([*words[words.index("hopsage") + 1 :], "--help"])


def commands(script):
    lines = script.replace("\\\n", " ").splitlines()
    return [(line, words) for line in lines if (words := shlex.split(line, comments=True))]


def bash(script):
    done = subprocess.run(["bash", "-ec", script], capture_output=True, text=True, check=False)
    assert done.returncode == 0, f"{script}\n{done.stdout}{done.stderr}"
    return done.stdout


def examples(page):
    return [(language, code) for language, code in BLOCK.findall(page.read_text("utf-8")) if language != "text"]


@each([page for page in MANUAL if page.name != "benchmarks.md" and examples(page)])
def test_the_examples_run(page, files, tmp_path, monkeypatch):
    build = Model.__init__
    monkeypatch.setattr(Model, "__init__", lambda model, **settings: build(model, **{"max_steps": 3} | settings))
    monkeypatch.setenv("PYTHONPATH", str(Path(hopsage.__file__).parent.parent), os.pathsep)
    monkeypatch.chdir(shutil.copytree(files, tmp_path / "work"))
    with ExitStack() as running:
        reader = Reader(monkeypatch, running)
        for language, code in examples(page):
            assert language in ("python", "sh", "toml"), f"Name this block's language:\n{code}"
            if code.startswith("# needs "):
                reader.glance(language, code)
            else:
                getattr(reader, language)(code)


def prose(page):
    return BLOCK.sub("", page.read_text("utf-8"))


def anchors(page):
    headings = re.findall(r"^#+ (.+)$", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@each([*MANUAL, ROOT / "CHANGELOG.md"])
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


@each(MANUAL)
def test_the_source_files_that_are_named_exist(page):
    text, package = page.read_text("utf-8"), ROOT / "src/hopsage"
    for path in re.findall(r"(?<![\w/.-])(?:[a-z]+/)*\w+\.py\b|(?<=`)(?:[a-z]+/)+(?=`)", text):
        assert (ROOT / path).exists() or (package / path).exists(), path


def test_the_layout_names_every_package():
    layout = dict(BLOCK.findall((ROOT / "docs/contributing.md").read_text("utf-8")))["text"]
    package = ROOT / "src/hopsage"
    folders = {path.parent.name for place in (package, package / "models") for path in place.glob("*/__init__.py")}
    assert set(re.findall(r"(\w+)/", layout)) == folders


def test_the_readme_lists_every_page():
    listed = re.findall(r"^\| \[.+\]\((docs/.+)\) \|", prose(ROOT / "README.md"), re.MULTILINE)
    assert {ROOT / path for path in listed} == set(MANUAL[1:])


def test_every_setting_has_a_row():
    first_cells = "".join(re.findall(r"^\| ([^|]+)", prose(ROOT / "docs/settings.md"), re.MULTILINE))
    assert set(re.findall(r"`(\w+)`", first_cells)) >= set(Settings.model_fields)
