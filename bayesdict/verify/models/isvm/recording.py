"""Whole sweeps of the infinite SVM as test vectors.

Which draws a sweep makes depends on the clusters that it creates. So each conditional's draws are
listed in the order in which they came, and the answer is the distribution that each came from.
"""

from collections import defaultdict
from types import SimpleNamespace
from typing import Any

import numpy as np

from bayesdict import isvm
from bayesdict.core.noise import Noise
from bayesdict.core.swapping import private_copy, swap
from bayesdict.verify.models.isvm.cases import isvm_case

DRAWN = """cluster_mean augmentation cluster_classifier gate_variance concentration_auxiliary
concentration assignment newborn_score""".split()


def sweep_vectors(seed: int) -> dict[str, Any]:
    """A small and a larger sweep, with two classes and with three."""
    return {
        name: {
            "equation": "isvm-scan",
            "cases": [_record(n, d, C, seed) for n, d in ((3, 1), (9, 2))],
        }
        for name, C in (("isvm_sweep", 2), ("isvm_three_class_sweep", 3))
    }


def _record(n: int, d: int, C: int, seed: int) -> dict[str, Any]:
    """One reference sweep, whose conditionals note what they are and what they draw."""
    state, data, prior = isvm_case("gaussian", n, d, C, np.random.default_rng([seed, n, C]))
    before, module, rng = state.copy(), private_copy(isvm.reference), Noise(seed).stream(0)
    drawn: dict[str, list] = defaultdict(list)
    laws: dict[str, list] = defaultdict(list)

    def noted(name: str, value: Any) -> Any:
        drawn[name] += np.ravel(value).tolist()
        return value

    def recording(name: str) -> Any:
        def conditional(*arguments: Any) -> Any:
            law = getattr(isvm.reference, name)(*arguments)
            fields = {"probabilities": law.probabilities} if name == "assignment" else law._asdict()
            if name == "cluster_mean":
                fields["precision"] = np.broadcast_to(law.precision, law.mean.shape)
            for key, value in fields.items():
                laws[f"{name}_{key}"] += np.ravel(value).tolist()
            return SimpleNamespace(draw=lambda _: noted(name, law.draw(rng)))

        return conditional

    swap(vars(module), {name: recording(name) for name in DRAWN})
    stream = SimpleNamespace(
        standard_normal=lambda size: noted("normals", rng.standard_normal(size))
    )
    module.sweep(state, data, prior, SimpleNamespace(stream=lambda _: stream))
    noise = {name: drawn[name] for name in [*DRAWN, "normals"]}
    return {
        "inputs": {"state": before, "data": data, "prior": prior, "noise": noise},
        "expected": vars(state) | laws,
    }
