from typing import final

from numpy.random import Generator

from bayesdict.core.noise import Noise
from bayesdict.isvm.model import Data, Prior, State

def sweep(
    state: State,
    data: Data,
    prior: Prior,
    noise: Noise,
    reassign: bool = True,
    n_split_merge: int = 0,
) -> int: ...

@final
class Sweeper:
    def __init__(self, state: State, data: Data, prior: Prior) -> None: ...
    def run(self, generator: Generator, reassign: bool, n_split_merge: int) -> int: ...
