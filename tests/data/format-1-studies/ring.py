"""A plugin with a domain and a lop. studies.db holds a hash of this text, so any edit invalidates its study."""

import numpy as np

import blocks


class Ring(blocks.Domain):
    degree = 4

    def __init__(self, size):
        self.data, self.size = (size,), size

    @staticmethod
    def successors(data, state, states, costs):
        states[0], costs[0] = (state + 1) % data[0], 1.0
        states[1], costs[1] = (state - 1) % data[0], 1.0
        states[2], costs[2] = (state + 7) % data[0], 3.0
        states[3], costs[3] = (state - 7) % data[0], 3.0
        return 4


@blocks.source
def ring(size: int = 40, count: int = 30):
    domain = Ring(size)
    yield blocks.Instance(f"ring{size}", domain, *domain.random_problems(count, np.random.default_rng(0)))


@blocks.lop(fraction=blocks.Parameter(0.5, low=0, high=1))
def interpolate(values, fraction):
    return (1 - fraction) * values.least() + fraction * values.greatest()
