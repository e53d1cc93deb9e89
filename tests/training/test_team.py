"""Two real processes, on gloo over loopback."""

import os
import socket
import subprocess
import sys

import numpy as np
import pytest
from torch.distributed import TCPStore

import hopsage
from hopsage.storage import folder
from hopsage.training.schedule import Schedule

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="names the loopback interface as Linux does")


def launch(*arguments):
    """Start them as torchrun does, but around a store that listens on loopback alone. Gives what each said."""
    listener = socket.create_server(("127.0.0.1", 0))
    port = listener.getsockname()[1]
    store = TCPStore("127.0.0.1", port, is_master=True, master_listen_fd=listener.detach(), wait_for_workers=False)
    shared = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(store.port), "GLOO_SOCKET_IFNAME": "lo"}
    shared |= {"TORCHELASTIC_RUN_ID": "test", "TORCHELASTIC_USE_AGENT_STORE": "True", "CUDA_VISIBLE_DEVICES": ""}
    shared |= {"WORLD_SIZE": "2", "LOCAL_WORLD_SIZE": "2"}
    children = [
        subprocess.Popen(
            [sys.executable, *map(str, arguments)],
            env=os.environ | shared | {"RANK": rank, "LOCAL_RANK": rank},
            stderr=subprocess.PIPE,
            text=True,
        )
        for rank in "01"
    ]
    try:
        said = [child.communicate(timeout=600)[1] for child in children]
    finally:
        for child in children:
            child.kill()
    assert [child.returncode for child in children] == [0, 0], said
    return said


PROGRAM = """
import sys
from contextlib import suppress
from pathlib import Path

import torch

import hopsage
from hopsage.cli.app import app
from hopsage.parts import together
from hopsage.storage import folder
from hopsage.training.exchange import averaged

here = Path(sys.argv[1])

def fit(callback=None, **settings):
    model = hopsage.Recommender(hidden=8, epochs=3, batch_size=64, verbose=False, **settings)
    return model.fit(here / "sales.csv", here / "items.csv", callback=callback).trained

def stop(progress):
    if progress.step == 30:
        raise KeyboardInterrupt

with together() as team:
    table = torch.zeros(4, 2)
    rows = torch.sparse_coo_tensor([[[3, 0], [3]][team.rank]], torch.ones(2 - team.rank, 2), (4, 2))
    own = [rows, table + team.rank, None if team.leads else table + 4, rows if team.leads else None, None]
    loss, examples, means = averaged(1 + team.rank, 10, own, [table] * 5)
    found = {"sums": [loss, examples, *(None if mean is None else mean.to_dense()[:, 0].tolist() for mean in means)]}

    steps = []
    whole = fit(steps.append)
    with suppress(KeyboardInterrupt):
        fit(stop, checkpoint=here)
    torch.distributed.barrier()
    found |= {"whole": whole.networks, "resumed": fit(checkpoint=here, resume=True).networks}
    found |= {"examples": steps[0].examples, "figure": whole.training["figure"]}
    try:
        fit(random_state=team.rank)
    except hopsage.HopsageError as error:
        found["refusal"] = str(error)
    folder.save(here / f"rank-{team.rank}", found)

    command = ["train", "recommender", f"{here}/sales.csv", "--hidden=8", "--max-steps=3", "-o", f"{here}/model"]
    app(command, standalone_mode=False)
"""


@pytest.fixture(scope="module")
def team(tables, tmp_path_factory):
    """The folder that two processes worked in, and what each found and said."""
    here, (_, nodes, sales) = tmp_path_factory.mktemp("team"), tables
    sales.to_csv(here / "sales.csv", index=False)
    nodes.rename(columns={"node_id": "item_id"}).to_csv(here / "items.csv", index=False)
    said = launch("-c", PROGRAM, here)
    return here, [folder.load(here / f"rank-{rank}") for rank in (0, 1)], said


def test_gradients_are_averaged_whether_sparse_dense_or_missing(team):
    expected = [1.5, 20, [0.5, 0, 0, 1], [0.5] * 4, [2] * 4, [0.5, 0, 0, 0.5], None]
    assert [found["sums"] for found in team[1]] == [expected, expected]


def test_replicas_stay_identical_and_resume_bit_for_bit(team):
    first, second = team[1]
    for other in (second["whole"], first["resumed"], second["resumed"]):
        np.testing.assert_equal(other, first["whole"])


def test_two_processes_learn_as_well_as_one_from_twice_the_batch(team, train):
    alone = train(hopsage.Recommender, epochs=3, batch_size=64)
    assert team[1][0]["examples"] == 128
    assert team[1][0]["figure"] > 0.9 * alone.trained.training["figure"]


def test_processes_with_different_settings_are_refused(team):
    assert all("different settings" in found["refusal"] for found in team[1])


def test_only_the_leader_speaks_and_saves(team):
    here, _, said = team
    assert "Saved in" in said[0]
    assert not any(word in said[1] for word in ("Saved", "Trained", "Stopped"))
    assert hopsage.load(here / "model").version == 1


def test_a_large_batch_reaches_its_rate_at_the_end_of_the_first_epoch():
    schedule = Schedule(1000, 2, decay_start=600, peak=2, climb=100)
    assert [schedule.rate(step) for step in (10, 50, 100, 600)] == pytest.approx([0.55, 1.5, 2, 2])
