"""The parts that the models are built from, for your own sampler or PyTorch loop."""

from hopsage.adjacency.lists import Adjacency
from hopsage.nn.convolution import Convolution
from hopsage.nn.runtime import tuned
from hopsage.sampling.block import Bags, Block
from hopsage.sampling.neighborhoods import Neighborhoods
from hopsage.sampling.samplers import Draws, Sampler, Walks
from hopsage.training.team import together

__all__ = [
    "Adjacency",
    "Bags",
    "Block",
    "Convolution",
    "Draws",
    "Neighborhoods",
    "Sampler",
    "Walks",
    "together",
    "tuned",
]
