"""Run the checks on our right samplers with many seeds, and count the alarms."""

import argparse
from unittest import mock

import numpy as np
from joblib import Parallel, delayed

from bayesdict.verify.catalogue import check_everything
from bayesdict.verify.models.isvm import enumeration
from bayesdict.verify.models.isvm.cases import tiny_mixture
from bayesdict.verify.models.isvm.sweeps import CHAINS, STEPS, compiled_enumeration

RATES = 0.1, 0.01, 0.001


def outcomes(seed: int) -> list[tuple[str, str]]:
    """The status and the text of each check."""
    return [(result.status, str(result)) for result in check_everything(seed)]


def count_alarms(n_seeds: int) -> int:
    """Repeat `bayesdict verify`, and return how many checks failed."""
    jobs = (delayed(outcomes)(seed) for seed in range(n_seeds))
    counts = {"pass": 0, "fail": 0, "skipped": 0, "inconclusive": 0}
    for seed, results in enumerate(Parallel(-1, return_as="generator")(jobs)):
        for status, text in results:
            counts[status] += 1
            if status == "fail":
                print(text)
        print(f"after seed {seed}: {counts}", flush=True)
    return counts["fail"]


def calibrate_enumeration(n_seeds: int, n_sweeps: int) -> None:
    """Print how often the enumeration check would alarm at rates high enough to count."""
    alarms = []
    for name, equation in CHAINS:
        exact = enumeration.enumerate_posterior(*tiny_mixture(name))
        with mock.patch.object(enumeration, "enumerate_posterior", return_value=exact):
            for _ in range(n_seeds):
                problem, seed = tiny_mixture(name), len(alarms)
                result = compiled_enumeration(
                    problem, STEPS[equation], n_sweeps=n_sweeps, seed=seed
                )
                p_values = list(result.evidence["p_values"].values())
                alarms.append(min(p_values) * len(p_values) < np.array(RATES))
        print(name, equation, np.sum(alarms[-n_seeds:], 0), flush=True)
    print(f"{len(alarms)} runs at the stated rates {RATES} alarm at", np.mean(alarms, axis=0))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=50, help="how many seeds (default: 50)")
    parser.add_argument(
        "--enumeration",
        type=int,
        metavar="SWEEPS",
        help="calibrate that check alone, at this length",
    )
    arguments = parser.parse_args()
    if arguments.enumeration:
        calibrate_enumeration(arguments.seeds, arguments.enumeration)
    else:
        raise SystemExit(count_alarms(arguments.seeds) > 0)
