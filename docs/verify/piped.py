"""Check the steps of a script in Octave: python piped.py steps.m"""

import sys
from collections.abc import Callable
from subprocess import PIPE, Popen

import numpy as np

from bayesdict import verify


def simulate(rng: np.random.Generator) -> tuple[dict, np.ndarray]:
    state = {"mean": rng.normal(), "variance": 2 / rng.gamma(3)}
    return state, rng.normal(state["mean"], state["variance"] ** 0.5, size=5)


def through(program: Popen, field: str) -> Callable:
    """The step that asks the program for a new value of one field."""

    def step(state: dict, y: np.ndarray, rng: np.random.Generator) -> None:
        numbers = state["mean"], state["variance"], *y
        print(f"draw_{field}", *numbers, file=program.stdin, flush=True)
        state[field] = float(program.stdout.readline())

    return step


if __name__ == "__main__":
    command = ["octave-cli", "--quiet", "--no-init-file", sys.argv[1]]
    with Popen(command, stdin=PIPE, stdout=PIPE, text=True) as octave:
        steps = {field: through(octave, field) for field in ("mean", "variance")}
        print(verify.check_sampler(simulate, steps))
        print("stop", file=octave.stdin)
