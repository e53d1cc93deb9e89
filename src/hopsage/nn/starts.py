"""The weights that training starts from."""

import torch
from torch import nn


def fresh_linear(inputs: int, outputs: int) -> nn.Linear:
    """PyTorch's starting biases would drown out inputs of length 1, and all nodes would start with the same vector."""
    linear = nn.Linear(inputs, outputs)
    nn.init.xavier_uniform_(linear.weight)
    nn.init.uniform_(linear.bias, -1e-3, 1e-3)  # not 0, which would give a node with no features no direction
    return linear


def pass_through(linear: nn.Linear, columns: int) -> None:
    """Start a convolution as a node's own vector plus half of its neighbours', which are its first `columns`."""
    identity = torch.eye(linear.out_features)
    linear.weight.data.zero_()[:, :columns] = torch.cat([identity, identity / 2], 1)[:, :columns]
