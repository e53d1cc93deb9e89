"""`hopsage update`, killed or short of disk at many points."""

import subprocess
import sys

import hopsage

# Updates copies 0, 1, 2, ... of a model. Each is killed at a later call that writes, or has a little more disk.
CRASHES = """
import itertools, os, resource, shutil, signal, sys
from pathlib import Path
import hopsage
from hopsage.cli.app import main

root, model = map(Path, sys.argv[1:])
hopsage.load(model).update(root / "today.csv")
for turn in range(24):
    shutil.copytree(model, root / str(turn))
    if os.fork() == 0:
        calls = itertools.count()
        def count(event, arguments):
            writes = event in ("os.mkdir", "os.rename", "os.remove") or (event == "open" and arguments[1] == "w")
            if writes and next(calls) == 7 * (turn // 2):
                os.kill(os.getpid(), signal.SIGKILL)
        if turn % 2:
            sys.addaudithook(count)
        else:
            resource.setrlimit(resource.RLIMIT_FSIZE, (2 ** (6 + turn // 2),) * 2)
        sys.argv = ["hopsage", "update", str(root / str(turn)), "--interactions", str(root / "today.csv"), "--quiet"]
        try:
            main()
        except SystemExit as stop:
            os._exit(stop.code or 0)
    print(os.waitstatus_to_exitcode(os.wait()[1]), flush=True)
"""


def test_an_update_that_is_killed_or_fills_the_disk_leaves_the_old_model_or_the_new(saved, loaded, tmp_path):
    (tmp_path / "today.csv").write_text("user_id,item_id\nu1,004\n")
    done = subprocess.run([sys.executable, "-c", CRASHES, tmp_path, saved], capture_output=True, text=True, check=True)
    old, new = loaded.recommend(["u1"]), hopsage.load(saved).update(tmp_path / "today.csv").recommend(["u1"])
    statuses = [int(line) for line in done.stdout.split()]
    assert {-9, 0, 2} == set(statuses)
    for turn, status in enumerate(statuses):
        found = hopsage.load(tmp_path / str(turn)).recommend(["u1"])
        assert any(found.equals(state) for state in {0: [new], 2: [old], -9: [old, new]}[status])
