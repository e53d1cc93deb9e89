import threading

import pytest
import torch

from hopsage.kernels.threads import thread_count
from hopsage.training.optimizer import Adam, fused_adam, plain_adam
from hopsage.training.producer import ahead


def test_adam_takes_the_steps_that_pytorchs_does():
    torch.manual_seed(0)
    start, goal = torch.randn(2, 5, 3)
    ours, theirs = start.clone().requires_grad_(), start.clone().requires_grad_()
    mine, reference = (
        Adam([(ours, 1)], weight_decay=0.1),
        torch.optim.Adam([theirs], 0.05, (0.9, 0.99), weight_decay=0.1),
    )
    for _ in range(20):
        mine.step((ours - goal).square().sum(), 0.05)
        reference.zero_grad()
        (theirs - goal).square().sum().backward()
        reference.step()
    torch.testing.assert_close(ours, theirs, atol=1e-4, rtol=1e-4)


def test_adam_leaves_rows_alone_that_a_step_did_not_use():
    table = torch.ones(4, 2, requires_grad=True)
    adam = Adam([(table, 1)])
    for row in (1, 3):
        adam.step(torch.nn.functional.embedding(torch.tensor([row]), table, sparse=True).sum(), 0.1)
    assert table[:, 0].tolist()[:3] == pytest.approx([1, 0.9, 1])


@pytest.mark.parametrize("sparse", [False, True])
def test_the_plain_form_of_adam_takes_the_kernels_steps(sparse):
    torch.manual_seed(0)
    ours, theirs = ([torch.ones(6, 3), torch.zeros(2, 6, 3)] for _ in range(2))
    for _ in range(5):
        grad = torch.randn(6, 3) * (torch.rand(6, 1) > 0.4)
        fused_adam(grad := grad.to_sparse(1) if sparse else grad, *ours, 0.1, 0.01)
        plain_adam(grad, *theirs, 0.1, 0.01)
    torch.testing.assert_close(ours, theirs)


@pytest.mark.skipif(thread_count() == 1, reason="needs a second core")
def test_the_producer_makes_the_next_batch_while_this_one_is_in_use():
    made = [threading.Event() for _ in range(3)]

    def batches():
        for number, event in enumerate(made):
            event.set()
            yield number

    stream = ahead(batches())
    assert next(stream) == 0
    assert made[1].wait(30)
    assert list(stream) == [1, 2]


def test_a_producers_error_reaches_the_consumer():
    with pytest.raises(ZeroDivisionError):
        list(ahead(1 // number for number in (1, 0)))
