import io
import os
import subprocess
import sys
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

import hopsage
from hopsage.cli.app import main


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def table(self):
        assert self.status == 0, self.err
        return pd.read_csv(io.StringIO(self.out), dtype={"item_id": str, "query_item_id": str})

    def assert_refused(self, *words):
        assert (self.status, self.out) == (2, "")
        assert len(self.err.splitlines()) <= 8
        for word in words:
            assert word in self.err


@pytest.fixture
def run(monkeypatch, capsys):
    """Runs the command in this process, with its output going down a pipe."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["hopsage", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        return Result(stopped.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture
def start():
    """Starts the command as a process, which does not outlive the `with` block."""

    @contextmanager
    def start(*arguments, python=(), **streams):
        command = [sys.executable, *python, "-m", "hopsage", *map(str, arguments)]
        plain = {name: value for name, value in os.environ.items() if "COLOR" not in name and "TTY" not in name}
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
        with subprocess.Popen(command, env=plain | {"TERM": "xterm", "COLUMNS": "160"}, text=True, **streams) as child:
            try:
                yield child
            finally:
                child.kill()

    return start


@pytest.fixture
def terminal(start):
    """Starts the command in a pseudo-terminal. Gives the process, and a function that reads up to some text."""
    pty = pytest.importorskip("pty")

    @contextmanager
    def terminal(*arguments):
        ours, theirs = pty.openpty()

        def read(until=None):
            shown = b""
            with suppress(OSError):  # how Linux says that the other end has closed
                while not (until and until.encode() in shown) and (more := screen.read(4096)):
                    shown += more
            return shown.decode(errors="replace")

        with os.fdopen(ours, "rb", 0) as screen, start(*arguments, stdout=theirs, stderr=theirs) as child:
            os.close(theirs)
            yield child, read

    return terminal


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    """A folder with sales.csv, items.csv and their model. Users are u0 to u199, and items 000 to 059."""
    folder, random = tmp_path_factory.mktemp("shop"), np.random.default_rng(0)
    rows = [(f"u{u}", f"{3 * place + u % 3:03}") for u in range(200) for place in random.choice(20, 6, replace=False)]
    pd.DataFrame(rows, columns=["user_id", "item_id"]).to_csv(folder / "sales.csv", index=False)
    titles = [f"A plain thing number {item}" for item in range(60)]
    titles[1:4] = "[bold red]Loud[/bold red] kettle :smile:", "An unopened [/tag] here", "Wipes \x1b[2J the screen"
    items = {"item_id": [f"{item:03}" for item in range(60)], "title": titles, "colour": ["red", "green", "blue"] * 20}
    pd.DataFrame(items).to_csv(folder / "items.csv", index=False)
    model = hopsage.Recommender(hidden=16, max_steps=10, verbose=False).fit(folder / "sales.csv", folder / "items.csv")
    model.save(folder / "model")
    return folder


@pytest.fixture(scope="session")
def saved(shop):
    return shop / "model"


@pytest.fixture(scope="session")
def loaded(saved):
    return hopsage.load(saved)
