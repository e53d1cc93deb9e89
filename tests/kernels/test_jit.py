import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import hopsage
from hopsage.console import compiling
from hopsage.kernels import jit

PROGRAM = """
import sys
import numpy as np
import hopsage
from hopsage.kernels.bags import reindex

hopsage.Recommender(verbose=sys.argv[1] == "verbose")
for dtype in np.int64, np.int32:
    print(reindex(np.array([5], dtype), np.array([9, 5, 9], dtype)))
"""


@pytest.fixture
def run(tmp_path):
    """Runs PROGRAM on an install that not even root can cache in, with `home` as the user's folder."""
    shutil.copytree(Path(hopsage.__file__).parent, tmp_path / "hopsage", ignore=shutil.ignore_patterns("*.nb?"))
    shutil.rmtree(tmp_path / "hopsage/kernels/__pycache__", ignore_errors=True)
    (tmp_path / "hopsage/kernels/__pycache__").touch()
    usual = {name: value for name, value in os.environ.items() if not name.startswith(("NUMBA_CACHE", "XDG_"))}

    def run(verbosity):
        command, places = [sys.executable, "-c", PROGRAM, verbosity], {"HOME": str(tmp_path / "home")}
        return subprocess.run(command, cwd=tmp_path, env=usual | places, capture_output=True, text=True, check=True)

    return run


def test_a_read_only_install_compiles_once_into_the_users_folder_and_says_so(run, tmp_path):
    first, second = run("verbose"), run("verbose")
    assert (first.stderr, second.stderr) == (f"{compiling.text}\n", "")
    assert first.stdout == second.stdout
    assert list((tmp_path / "home").rglob("bags.reindex*.nbi"))


def test_kernels_run_with_nowhere_to_cache_and_a_quiet_model_says_nothing(run, tmp_path):
    (tmp_path / "home").touch()
    done = run("quiet")
    assert (len(done.stdout.splitlines()), done.stderr) == (2, "")


def test_an_edit_to_any_file_that_kernels_share_makes_them_compile_again():
    sources = (path.read_text() for path in Path(jit.__file__).parent.glob("*.py"))
    shared = {name for source in sources for name in re.findall(r"from hopsage\.kernels\.(\w+) import", source)}
    assert {f"{name}.py" for name in shared} <= set(jit._SHARED_FILES)
