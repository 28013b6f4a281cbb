"""Tiny problems for JBDC, chosen so that mistakes in a sweep show."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator

from bayesdict import jbdc
from bayesdict.verify.models import Battery, Problem
from bayesdict.verify.models.jbdc.summaries import with_every_field

# Proper, and with no two numbers alike, so that mixing two of them up shows.
PRIOR = jbdc.Prior(a=2, b=3, c=4, d=2.5, e=5, f=1.5, lambda_phi=1.3, lambda_psi=0.7)
LABELS = np.array([0, 0, 1])
GAPS = np.array([[1, 0, 1], [0, 1, 1], [1, 0, 0]])
# Each problem is a prior, a number of features, and the options of jbdc.simulate. A stale
# residual shows where atoms overlap and the noise is small: in the atoms' step if there are more
# features than the weights could repair, and in the weights' step if there is only one. A mistake
# with inactive weights shows where many are inactive and λ_s has a weak prior. These chains mix
# slowly, which the invariance check does not mind.
PROBLEMS: dict[str, tuple[jbdc.Prior, int, dict[str, Any]]] = {
    "sparse": (PRIOR, 2, {}),
    "narrow": (replace(PRIOR, a=4, b=2.5, c=1.2, d=0.9, f=0.3), 1, {}),
    "dense": (replace(PRIOR, a=8, b=2, c=1.5, d=1.1, f=0.3), 8, {}),
    "gaps": (replace(PRIOR, max_lambda_y=3, max_lambda_h=2.5), 3, {"observed": GAPS}),
    "no h": (replace(PRIOR, a=5), 3, {"observed": GAPS, "label_channel": False}),
}


def simulate_jbdc(
    rng: Generator, problem: str = "sparse", scheme: str = "printed"
) -> tuple[jbdc.State, jbdc.Data]:
    """A draw from one of the problems. The collapsed scheme holds inactive weights at 0."""
    prior, n_features, options = PROBLEMS[problem]
    state, data = jbdc.simulate(LABELS, n_features, 3, prior, rng, **options)
    if scheme == "collapsed":
        state.s, state.t = state.z * state.s, state.z * state.t
    return state, data


def _problems(scheme: str) -> dict[str, Problem]:
    return {
        name: Problem(
            PROBLEMS[name][0], partial(simulate_jbdc, problem=name, scheme=scheme), with_every_field
        )
        for name in ("narrow", "dense")
    }


BATTERIES = {
    "jbdc-collapsed": Battery(
        _problems("collapsed"), "jbdc-scan", lambda state: not state.s[state.z == 0].any()
    ),
    "jbdc-printed": Battery(_problems("printed"), "jbdc-scan"),
}
