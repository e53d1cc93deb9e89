"""The GPU path: on a stand-in that computes on the CPU but is as strict as a GPU, and on a real one if there is one."""

from contextlib import contextmanager

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

import hopsage
from hopsage import HopsageError, LinkPredictor, NodeClassifier, NodeEmbedder, Recommender
from hopsage.sampling.tensors import TensorDraws
from hopsage.training import devices, loop

AWAY, aten = torch.device("meta"), torch.ops.aten
CROSSING = aten._to_copy.default, aten.copy_.default
INDEXING = aten.index.Tensor, aten.index_put_.default, aten.index_put.default, aten._index_put_impl_.default


class Away(torch.Tensor):
    """It claims to be on another device: NumPy and the kernels cannot read it, and it does not mix with others."""

    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, held):
        layout = {"strides": held.stride(), "storage_offset": held.storage_offset()}
        tensor = cls._make_wrapper_subclass(cls, held.shape, **layout, dtype=held.dtype, device=AWAY)
        tensor.held = held
        return tensor

    @classmethod
    def __torch_dispatch__(cls, function, types, args=(), kwargs=None):
        return compute(function, args, kwargs or {})


class Pretending(TorchDispatchMode):
    @classmethod
    def _should_skip_dynamo(cls):
        return False  # or PyTorch spends seconds on importing its compiler

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        return compute(function, args, kwargs or {})


def compute(function, args, kwargs):
    tensors = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, torch.Tensor)]
    away = any(isinstance(tensor, Away) for tensor in tensors)
    if not away and kwargs.get("device") != AWAY:
        return function(*args, **kwargs)
    if function not in CROSSING:
        exempt = [*args[1]] if function in INDEXING and isinstance(args[0], Away) else []
        for tensor in tensors:
            assert isinstance(tensor, Away) or not tensor.ndim or any(tensor is one for one in exempt), function
    inner, options = tree_map_only(Away, lambda tensor: tensor.held, (args, kwargs))
    if kwargs.get("device") is not None:
        away, options = kwargs["device"] == AWAY, options | {"device": torch.device("cpu")}
    result = function(*inner, **options)
    if function._schema.is_mutable and function._schema.name.endswith("_"):
        return args[0]
    # A stand-in cannot be sparse. Adam's sparse steps have a test of their own.
    return tree_map_only(torch.Tensor, lambda tensor: Away(tensor.to_dense()), result) if away else result


@pytest.fixture(params=["stand-in", pytest.param("cuda", marks=pytest.mark.skipif("not torch.cuda.is_available()"))])
def gpu(request, monkeypatch):
    """Within its block there is a GPU, with room for the features or not."""

    @contextmanager
    def gpu(resident=True, free=2**30):
        with monkeypatch.context() as patch:
            device = torch.device("cuda", 0) if request.param == "cuda" else AWAY
            patch.setattr(devices, "_gpu", lambda _: devices.Gpu(device, free))
            if not resident:
                patch.setattr(devices, "_resident_bytes", lambda *_: free)
            if request.param == "cuda":
                patch.setattr(torch.backends.cudnn, "allow_tf32", False)
                yield
                return
            generator = torch.Generator
            patch.setattr(torch, "Generator", lambda _: generator())
            patch.setattr(loop, "ahead", lambda batches: (batch for batch in batches))  # a mode is one thread's
            with Pretending():
                yield

    return gpu


STILL = {"dropout": 0, "token_dropout": 0, "id_dropout": 0, "max_steps": 3, "fanouts": (4, 3)}
RUNS = {
    "recommender": (Recommender, {"batch_size": 64}),
    "pinsage": (Recommender, {"preset": "paper", "batch_size": 64, "walks": 10}),
    "graphsage": (NodeClassifier, {"preset": "paper", "ignore": "colour"}),
    "diffusion": (NodeClassifier, {"form": "diffusion", "aggregator": "gcn", "consistency": 1}),
    "max-pool": (NodeClassifier, {"aggregator": "max-pool", "labels": np.eye(3, dtype=int)[np.arange(150) % 3]}),
    "lstm": (NodeClassifier, {"aggregator": "lstm"}),
    "embedder": (NodeEmbedder, {"aggregator": "mean-pool", "content_loss": 0.5, "id_vectors": True}),
    "links": (LinkPredictor, {"aggregator": "sum"}),
    "relations": (LinkPredictor, {}),
    "times": (NodeClassifier, {"aggregator": "max"}),
}


@pytest.mark.parametrize("run", RUNS)
def test_a_gpu_learns_what_the_cpu_does_whether_or_not_the_features_fit(run, gpu, train, tables):
    kind, settings = RUNS[run]
    settings, losses = STILL | settings, []
    edges, nodes, _ = tables
    if run == "relations":
        told = edges[400:].assign(size=np.arange(350) % 7 / 3, mood=["glad", "sad"] * 175)
        settings |= {
            "edges": {("cat", "likes", "cat"): edges[:400], ("cat", "bites", "cat"): told},
            "nodes": {"cat": nodes},
        }
    if run == "times":
        settings |= {"edges": edges.assign(time=np.arange(750) % 90), "nodes": nodes.assign(time=50 + np.arange(150))}
    expected = train(kind, losses.append, **settings).trained.outputs
    for resident in (True, False):
        with gpu(resident):
            found = train(kind, (theirs := []).append, device="auto", **settings).trained.outputs
        assert [step.loss for step in theirs] == pytest.approx([step.loss for step in losses], rel=2e-3)
        for name, outputs in expected.items():
            np.testing.assert_allclose(found[name], outputs, atol=0.02)


def test_sampling_moves_to_the_gpu_only_with_the_features(gpu, train, monkeypatch):
    draw, drawn = TensorDraws.draw, []
    monkeypatch.setattr(TensorDraws, "draw", lambda *given, **more: drawn.append(1) or draw(*given, **more))
    for resident in (False, True):
        with gpu(resident):
            train(NodeClassifier, max_steps=1, fanouts=(3,), device="auto")
        assert bool(drawn) == resident


def test_what_a_gpu_began_is_resumed_opened_and_trained_further_without_one(gpu, train, tables, tmp_path, monkeypatch):
    def stop(progress):
        if progress.step == 12:
            raise KeyboardInterrupt

    settings = {"epochs": 2, "fanouts": (3,), "dropout": 0.3, "checkpoint": tmp_path / "run", "resume": True}
    with gpu():
        with pytest.raises(KeyboardInterrupt):
            train(NodeClassifier, stop, device="cuda", **settings)
        model = train(NodeClassifier, (steps := []).append, device="cuda", **settings)
        model.partial_fit(model.graph, np.arange(150) % 3, max_steps=1).save(tmp_path / "model")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert steps[0].step == 13
    finished = train(NodeClassifier, **settings).trained.training
    assert finished["curve"][0] == model.trained.training["curve"][0]

    loaded = hopsage.load(tmp_path / "model")
    answers = loaded.predict(graph=hopsage.Graph.from_tables(*tables[:2]))
    np.testing.assert_allclose(answers["probability"], model.predict()["probability"], atol=1e-3)
    assert "more steps" in loaded.partial_fit(loaded.graph, np.arange(150) % 3, max_steps=1).trained.report[-1]


def test_weights_that_do_not_fit_stay_on_the_cpu_unless_the_gpu_was_asked_for(gpu, train, capsys):
    with gpu(free=100):
        train(NodeEmbedder, max_steps=1, device="auto", verbose=True)
        assert "training is on the CPU" in capsys.readouterr().err
        with pytest.raises(HopsageError, match="weights are too large"):
            train(NodeEmbedder, device="cuda")


def test_asking_for_a_gpu_that_is_not_there_is_refused(train, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(HopsageError, match="finds 0 for 1"):
        train(NodeEmbedder, device="cuda")


def test_running_out_of_gpu_memory_says_what_to_lower(train):
    def exhaust(_):
        raise torch.OutOfMemoryError

    with pytest.raises(HopsageError, match="Lower batch_size"):
        train(NodeEmbedder, exhaust)
