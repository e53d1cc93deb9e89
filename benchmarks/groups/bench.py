"""What every group of rows needs: the peers' environments, a way to run one side, and the table's format."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

HOPSAGE = (sys.executable, "-m", "hopsage")
IMPLICIT = ("implicit", "pandas", "pyarrow", "fastapi", "uvicorn[standard]")
"""These get the newest Python that implicit has wheels for."""


@dataclass(eq=False)
class Bench:
    peers: Path
    work: Path
    sizes: list[str]

    def __post_init__(self):
        self.work.mkdir(parents=True, exist_ok=True)
        paths = [str(Path(__file__).parents[1]), *filter(None, [os.environ.get("PYTHONPATH")])]
        os.environ.update(PYTHONPATH=os.pathsep.join(paths), DGLBACKEND="pytorch")
        os.environ["CUDA_VISIBLE_DEVICES"] = ""  # the peers run on the CPU, so hopsage must too

    @cached_property
    def precisions(self):
        """hopsage's default first. bf16 is left out where the processor would only emulate it, which is very slow."""
        return list(dict.fromkeys([self.side("hopsage", "machine.precision"), "fp32"]))

    def python(self, library):
        """The interpreter that has hopsage, dgl, graphbolt, pyg or implicit."""
        if library == "hopsage":
            return sys.executable
        folder = self.work / library.replace("graphbolt", "dgl")
        if library != "implicit":
            run("bash", self.peers / "setup", self.work)
        elif not (folder / "installed").exists():
            run("micromamba", "create", "-y", "-p", folder, "-c", "conda-forge", "python=3.14", "pip")
            run(folder / "bin" / "pip", "install", *IMPLICIT)
            (folder / "installed").touch()
        return folder / "bin" / "python"

    def side(self, library, job, /, **arguments):
        """What a function in `sides`, named as module.function, returns in a process of its own."""
        return measure(self.python(library), "-m", "sides", job, json.dumps(arguments, default=str))


def run(*command):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{' '.join(done.args)} ended with status {done.returncode}:\n{done.stderr[-3000:]}")
    return done.stdout


def measure(*command):
    return json.loads(run(*command).splitlines()[-1])


def line(*cells):
    texts = (cell if isinstance(cell, str) else f"{cell:,.0f}" if cell >= 1000 else f"{cell:.4g}" for cell in cells)
    print(f"| {' | '.join(texts)} |", flush=True)


def row(work, interface, size, ours, theirs, peer, *, more_is_better=False):
    ratio = ours / theirs if more_is_better else theirs / ours
    line(work, interface, size, ours, theirs, peer, f"{ratio:.3g}")
    return ratio
