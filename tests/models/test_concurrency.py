import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch


def test_many_threads_get_the_answers_that_one_would(model):
    def ask(n):
        lists = model.recommend(None if n % 8 == 0 else [n], k=5, exclude=[n])
        return lists.to_csv() + model.similar_items([n], where={"tags": f"size{n % 3}"}).to_csv()

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(ask, range(48))) == list(map(ask, range(48)))


def test_models_trained_side_by_side_equal_those_trained_alone(fit):
    def train(seed):
        return fit(random_state=seed, max_steps=10).recommend(k=3).to_csv()

    threads = torch.get_num_threads()
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(train, range(3))) == list(map(train, range(3)))
    assert torch.get_num_threads() == threads


def test_training_leaves_the_programs_random_state_alone(fit):
    before = torch.get_rng_state(), np.random.get_state()[1].copy()
    fit()
    assert torch.equal(torch.get_rng_state(), before[0])
    assert np.array_equal(np.random.get_state()[1], before[1])


def test_training_works_where_the_program_has_turned_gradients_off(fit):
    with torch.no_grad():
        lists = fit().recommend()
    assert lists.equals(fit().recommend())


def test_training_works_where_the_program_prefers_float64(fit):
    torch.set_default_dtype(torch.float64)
    try:
        lists = fit(precision="fp32").recommend()
    finally:
        torch.set_default_dtype(torch.float32)
    assert lists.equals(fit(precision="fp32").recommend())


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_worker_answers_and_trains(model, fit):
    def work():
        return model.recommend(k=3).to_csv(), fit().similar_items(k=3).to_csv()

    wanted, context = work(), multiprocessing.get_context("fork")
    ours, theirs = context.Pipe()
    worker = context.Process(target=lambda: theirs.send(work()))
    worker.start()
    theirs.close()
    try:
        assert ours.poll(120), "the worker hangs"
        assert ours.recv() == wanted
    finally:
        worker.kill()
        worker.join()
