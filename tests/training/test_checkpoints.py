import shutil
import signal
import subprocess
import sys

import numpy as np
import pytest

import hopsage
from hopsage import HopsageError, LinkPredictor, NodeClassifier, NodeEmbedder, Recommender
from hopsage.cli.app import app
from hopsage.storage import folder
from hopsage.training import checkpoints, optimizer

RUNS = {
    "three recipes": (NodeClassifier, {"epochs": 2}),
    "lstm": (NodeClassifier, {"epochs": 2, "aggregator": "lstm", "fanouts": (3,)}),
    "embedder": (NodeEmbedder, {"epochs": 3, "dropout": 0.2, "batch_size": 32, "fanouts": (3,)}),
    "links": (LinkPredictor, {"max_steps": 25, "fanouts": (3,)}),
    "release and rehearsal": (Recommender, {"epochs": 3, "batch_size": 64}),
    "hard negatives": (Recommender, {"preset": "paper", "epochs": 2, "batch_size": 64, "fanouts": (3,), "walks": 10}),
}


def stop_at(step):
    def callback(progress):
        if progress.step == step:
            raise KeyboardInterrupt

    return callback


@pytest.fixture
def stopped(train, tmp_path):
    """The settings that take up a short run of a classifier, which was stopped after 3 of its 6 steps."""
    settings = {"max_steps": 6, "fanouts": (3,), "checkpoint": tmp_path}
    with pytest.raises(KeyboardInterrupt):
        train(NodeClassifier, stop_at(3), **settings)
    return settings | {"resume": True}


@pytest.mark.parametrize("run", RUNS)
def test_a_run_that_is_stopped_again_and_again_ends_as_if_it_never_was(run, train, learned, tmp_path):
    (kind, settings), whole, pieces = RUNS[run], [], []
    expected = train(kind, whole.append, **settings)
    last = len(whole)
    for stop in sorted({3, 10, 25, last // 2, int(0.6 * last), last - 4, last} & {*range(last + 1)}):

        def callback(progress, stop=stop):
            pieces.append(progress)
            stop_at(stop)(progress)

        with pytest.raises(KeyboardInterrupt):
            train(kind, callback, checkpoint=tmp_path, resume=True, **settings)
    resumed = train(kind, pieces.append, checkpoint=tmp_path, resume=True, **settings)
    assert pieces == whole
    np.testing.assert_equal(learned(resumed), learned(expected))


@pytest.fixture
def in_the_foreground():
    """A shell starts a background job with Ctrl-C ignored."""
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, usual)


@pytest.mark.usefixtures("in_the_foreground")
def test_ctrl_c_after_the_last_step_loses_no_step(train, learned, tmp_path, monkeypatch):
    settings, steps = {"max_steps": 10, "checkpoint": tmp_path, "resume": True}, []
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("hopsage.models.learning.fitting.mean_of", lambda _: signal.raise_signal(signal.SIGINT))
        train(Recommender, **settings)
    resumed = train(Recommender, steps.append, **settings)
    assert not steps
    np.testing.assert_equal(learned(resumed), learned(train(Recommender, max_steps=10)))


@pytest.mark.usefixtures("in_the_foreground")
def test_ctrl_c_in_the_middle_of_an_update_waits_for_its_end(train, learned, tmp_path, monkeypatch):
    settings, spread = {"max_steps": 4, "fanouts": (3,)}, optimizer.spread

    def interrupted(*arguments):
        spread(*arguments)
        signal.raise_signal(signal.SIGINT)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(optimizer, "spread", interrupted)
        train(NodeEmbedder, checkpoint=tmp_path, **settings)
    steps = []
    resumed = train(NodeEmbedder, steps.append, checkpoint=tmp_path, resume=True, **settings)
    assert steps[0].step == 2
    np.testing.assert_equal(learned(resumed), learned(train(NodeEmbedder, **settings)))


def test_going_on_from_a_model_can_be_resumed_too(train, learned, tmp_path):
    first, second, other = (train(NodeEmbedder, max_steps=steps, fanouts=(3,)) for steps in (2, 2, 3))
    settings = {"max_steps": 6, "checkpoint": tmp_path, "resume": True}
    with pytest.raises(KeyboardInterrupt):
        second.partial_fit(callback=stop_at(3), **settings)
    with pytest.raises(HopsageError, match="other starting weights"):
        other.partial_fit(**settings)
    np.testing.assert_equal(learned(second.partial_fit(**settings)), learned(first.partial_fit(max_steps=6)))


def test_a_checkpoint_of_another_run_is_refused_by_name(train, tables, stopped):
    edges, nodes, _ = tables
    changes = {
        "hidden=8, not 12": {"hidden": 12},
        "other edges": {"edges": edges[1:]},
        "other features": {"nodes": nodes.assign(a=nodes["a"].to_numpy()[::-1])},
        "other labels": {"labels": np.arange(150) // 50},
    }
    for words, change in changes.items():
        with pytest.raises(HopsageError, match=words):
            train(NodeClassifier, **stopped | change)
    steps = []
    train(NodeClassifier, steps.append, **stopped, threads=2)
    assert [progress.step for progress in steps] == [4, 5, 6]


def test_forgetting_to_resume_does_not_cost_the_checkpoint(train, stopped):
    with pytest.raises(KeyboardInterrupt):
        train(NodeClassifier, stop_at(1), **stopped | {"resume": False})
    steps = []
    train(NodeClassifier, steps.append, **stopped)
    assert steps[0].step == 4


def test_a_damaged_checkpoint_is_refused_and_does_not_hinder_a_fresh_start(train, stopped, tmp_path):
    next(tmp_path.rglob("manifest.json")).write_text("{")
    with pytest.raises(HopsageError, match=r"checkpoint.*leave out resume"):
        train(NodeClassifier, **stopped)
    assert train(NodeClassifier, **stopped | {"resume": False}).trained.training["steps"] == 6


def test_resuming_needs_a_folder(train):
    with pytest.raises(HopsageError, match="checkpoint="):
        train(NodeEmbedder, resume=True)


def test_training_outlives_a_checkpoint_that_cannot_be_written(train, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(checkpoints, "_LEAST_SECONDS", 0)
    monkeypatch.setattr(checkpoints, "_SHARE", 1e9)

    def block(_):
        shutil.rmtree(tmp_path / folder.CHECKPOINT, ignore_errors=True)
        (tmp_path / folder.CHECKPOINT).touch()

    assert train(NodeEmbedder, block, max_steps=3, checkpoint=tmp_path).trained.training["steps"] == 3
    assert "no checkpoint was written" in capsys.readouterr().err


KILLED = """
import os, signal
from hopsage.cli.app import main
from hopsage.training import checkpoints, loop

checkpoints._LEAST_SECONDS, checkpoints._SHARE, progress = 0, 1e9, loop.Progress
loop.Progress = lambda step, *rest: os.kill(os.getpid(), signal.SIGKILL) if step == 7 else progress(step, *rest)
main()
"""


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="needs SIGKILL")
def test_the_command_resumes_after_sigkill_and_leaves_only_the_model(train, tables, learned, tmp_path, capsys):
    tables[0].to_csv(edges := tmp_path / "edges.csv", index=False)
    (old := train(NodeEmbedder, max_steps=1)).save(output := tmp_path / "model")
    command = ["train", "embedder", str(edges), "--hidden", "8", "--max-steps", "12", "-o"]
    assert subprocess.run([sys.executable, "-c", KILLED, *command, output], check=False).returncode == -signal.SIGKILL
    np.testing.assert_equal(hopsage.load(output).trained.outputs, old.trained.outputs)

    app([*command, str(output), "--resume"], standalone_mode=False)
    assert "Resuming from step 7" in capsys.readouterr().err
    app([*command, str(tmp_path / "whole")], standalone_mode=False)
    np.testing.assert_equal(learned(hopsage.load(output)), learned(hopsage.load(tmp_path / "whole")))
    assert not (output / folder.CHECKPOINT).exists()
    assert "checkpoint" not in folder.read_manifest(output).state["settings"]
