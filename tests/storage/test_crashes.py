"""Killed writers, full disks, and readers and writers at the same time."""

import resource
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pytest

from hopsage.errors import HopsageError
from hopsage.storage import files
from hopsage.storage.folder import load, read_manifest, save

# Saves into folders 0, 1, 2, ..., each in a process that is killed just before its nth call on the file system.
KILLED_WRITERS = """
import itertools, os, shutil, signal, sys
from pathlib import Path
import numpy as np, pyarrow as pa
from hopsage.storage.folder import save

root, state = Path(sys.argv[1]), {"n": 2, "array": np.full(50, 2), "table": pa.table({"n": [2]})}
for fatal in itertools.count():
    shutil.copytree(root / "start", root / str(fatal))
    if os.fork() == 0:
        calls = itertools.count()
        def count(event, _):
            if event in ("open", "os.mkdir", "os.rename", "os.remove", "os.rmdir") and next(calls) == fatal:
                os.kill(os.getpid(), signal.SIGKILL)
        sys.addaudithook(count)
        save(root / str(fatal), state)
        os._exit(0)
    if not os.WIFSIGNALED(os.wait()[1]):
        break
"""


def state(n, size=50):
    return {"n": n, "array": np.full(size, n), "table": pa.table({"n": [n]})}


def whole(folder):
    """The number of the state in a folder, having checked that all its parts agree."""
    loaded = load(folder)
    assert set(loaded["array"]) == set(loaded["table"]["n"].to_pylist()) == {loaded["n"]}
    return loaded["n"]


@pytest.mark.parametrize("old", [1, None])
def test_a_killed_writer_leaves_the_old_state_or_the_new(tmp_path, old):
    (tmp_path / "start").mkdir()
    if old:
        save(tmp_path / "start", state(old))
    subprocess.run([sys.executable, "-c", KILLED_WRITERS, tmp_path], check=True)

    folders = sorted(tmp_path.glob("[0-9]*"), key=lambda folder: int(folder.name))
    found = [whole(folder) if (folder / "CURRENT").exists() else None for folder in folders]
    assert found.count(old) > 10 and found.count(2) > 1
    assert found == [old] * found.count(old) + [2] * found.count(2)
    for folder in folders:
        save(folder, state(3))
        assert whole(folder) == 3
        assert {path.name for path in folder.glob("[!.]*")} == {"CURRENT", read_manifest(folder).version}


@pytest.mark.parametrize(("size", "room"), [(50, 0), (1, 300), (50, 500), (10_000, 80_100)])
def test_a_full_disk_leaves_the_old_state(tmp_path, size, room):
    save(tmp_path, state(1))
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(HopsageError, match="free space"):
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
        try:
            save(tmp_path, state(2, size))
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert whole(tmp_path) == 1
    assert len(list(tmp_path.glob("version-*"))) == 1


def test_a_reader_whose_version_is_pruned_opens_the_next(tmp_path, monkeypatch):
    save(tmp_path, state(1))

    def save_then_read(path):
        monkeypatch.undo()
        save(tmp_path, state(2))
        return files.read(path)

    monkeypatch.setattr(files, "read", save_then_read)
    assert whole(tmp_path) == 2


def test_writers_take_turns_while_readers_read(tmp_path):
    def save_and_load(n):
        save(tmp_path / "model", state(n))
        return whole(tmp_path / "model")

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(save_and_load, range(20))) <= set(range(20))
    assert read_manifest(tmp_path / "model").version == "version-000020"
