"""JBDC's cases, and what each function must satisfy on them in terms of the joint density alone."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from numpy.random import Generator

from bayesdict import jbdc
from bayesdict.verify.conditional import agree, log_ratios, nearby_values
from bayesdict.verify.models import Pair, positive, signed
from bayesdict.verify.result import Result, verdict
from bayesdict.verify.states import replaced, value_of, varying

JBDCCase = tuple[jbdc.State, jbdc.Data, jbdc.Prior]


def jbdc_case(
    N: int, L: int, C: int, K: int, rng: Generator, precision: Callable[[], float] | None = None
) -> JBDCCase:
    """One case of this shape. ``precision`` supplies every λ."""
    draw = precision or (lambda: float(positive(rng)))
    state = jbdc.State(
        phi=signed(rng, K, L),
        psi=signed(rng, K, C),
        z=rng.random((N, K)) < 0.6,
        s=signed(rng, N, K),
        t=signed(rng, N, K),
        logit_pi=signed(rng, C, K),
        lambda_s=np.array([draw() for _ in range(C)]),
        lambda_t=np.array([draw() for _ in range(C)]),
        lambda_y=draw(),
        lambda_h=draw(),
    )
    data = jbdc.Data(signed(rng, N, L), rng.integers(C, size=N), signed(rng, N, C))
    a, b, c, d, e, f = positive(rng, 6)
    return state, data, jbdc.Prior(a, b, c, d, e, f, draw(), draw())


def jbdc_cases(seed: int = 0) -> Iterator[JBDCCase]:
    """Cases for JBDC, each a (state, data, prior), from one row and one feature up."""
    rng = np.random.default_rng(seed)
    shapes = sorted(product((1, 2, 4), (1, 3), (1, 2), (2, 3)), key=lambda shape: np.prod(shape))
    for shape in shapes:
        yield jbdc_case(*shape, rng)
        yield jbdc_case(*shape, rng)


def with_gaps(case: JBDCCase, rng: Generator) -> JBDCCase:
    """The same case with about a third of its cells missing."""
    state, data, prior = case
    observed = rng.random(data.Y.shape) < 0.65
    return state, jbdc.Data(data.Y, data.labels, data.H, observed=observed), prior


def with_caps(case: JBDCCase) -> JBDCCase:
    """The same case, with the priors of λ_y and λ_h cut off a little above their values."""
    state, data, prior = case
    caps = {"max_lambda_y": 1.5 * state.lambda_y, "max_lambda_h": 1.25 * state.lambda_h}
    return state, data, replace(prior, **caps)


def call_for(name: str, case: JBDCCase, i: int, k: int) -> tuple[str, Any, list]:
    """The variable that a conditional is for at row i and atom k, its index, and the arguments."""
    state, data, prior = case
    c, z, s, t = data.labels[i], state.z, state.s, state.t
    rows, phi, psi = data.labels == c, state.phi[k], state.psi[k]
    y_residuals, h_residuals = data.Y - (z * s) @ state.phi, data.H - (z * t) @ state.psi
    r = y_residuals + np.outer(z[:, k] * s[:, k], phi)
    q = h_residuals + np.outer(z[:, k] * t[:, k], psi)
    lambda_s, lambda_t = state.lambda_s[c], state.lambda_t[c]
    fit = (phi, psi, r[i], q[i], state.lambda_y, state.lambda_h)
    calls: dict[str, tuple] = {
        "dictionary_atom": ("phi", k, z[:, k], s[:, k], r, state.lambda_y, prior),
        "classifier_atom": ("psi", k, z[:, k], t[:, k], q, state.lambda_h, prior),
        "inclusion": ("z", (i, k), state.logit_pi[c, k], s[i, k], t[i, k], *fit),
        "dictionary_weight": ("s", (i, k), z[i, k], phi, r[i], lambda_s, state.lambda_y),
        "classifier_weight": ("t", (i, k), z[i, k], psi, q[i], lambda_t, state.lambda_h),
        "inclusion_probability": ("pi", (c, k), z[rows, k].sum(), rows.sum(), len(z.T), prior),
        "dictionary_weight_precision": ("lambda_s", c, s[rows], prior),
        "classifier_weight_precision": ("lambda_t", c, t[rows], prior),
        "data_precision": ("lambda_y", (), y_residuals, prior),
        "label_precision": ("lambda_h", (), h_residuals, prior),
        "collapsed_inclusion": ("z", (i, k), state.logit_pi[c, k], lambda_s, lambda_t, *fit),
        "collapsed_weight_precision": ("lambda_s", c, z[rows], s[rows], prior),
    }
    variable, index, *arguments = calls[name.removeprefix("masked_")]
    if name.startswith("masked_"):
        assert data.observed is not None
        arguments.append(data.observed if variable in ("phi", "lambda_y") else data.observed[i])
    return variable, index, arguments


def _place(case: JBDCCase, rng: Generator) -> tuple[int, int]:
    N, K = case[0].z.shape
    return int(rng.integers(N)), int(rng.integers(K))


def _matches_joint(name: str, function: Callable, case: JBDCCase, rng: Generator) -> Pair:
    case = with_gaps(case, rng) if name in MASKED else case
    joint = jbdc.collapsed_log_joint if "collapsed" in name else jbdc.log_joint
    variable, index, arguments = call_for(name, case, *_place(case, rng))
    values = nearby_values(np.asarray(value_of(case[0], variable)[index]), rng)
    if cap := getattr(case[2], f"max_{variable}", None):
        values = [0.4 * cap, 0.7 * cap, cap, 1.001 * cap]  # Both densities must end at the cap.
    return log_ratios(function(*arguments), varying(joint, case, variable, index), values)


def _residual(function: Callable, case: JBDCCase, rng: Generator) -> Pair:
    """It is the model's own residual once atom k is switched off."""
    (state, data, _), k = case, _place(case, rng)[1]
    off = replaced(state, "z", np.s_[:, k], False)
    return function(k, data.Y, state.z * state.s, state.phi), data.Y - (off.z * off.s) @ off.phi


def _collapsed_inclusion(name: str, function: Callable, case: JBDCCase, rng: Generator) -> Pair:
    """The joint is a parabola in s and in t, so three values of each give its integral exactly."""
    case = with_gaps(case, rng) if name in MASKED else case
    (state, data, prior), (i, k) = case, _place(case, rng)
    on, off = (replaced(state, "z", (i, k), value) for value in (True, False))
    on.s[i, k] = on.t[i, k] = 0
    middle = jbdc.collapsed_log_joint(on, data, prior)
    expected = middle - jbdc.collapsed_log_joint(off, data, prior)
    for weight in "s", "t":
        joint = varying(jbdc.collapsed_log_joint, (on, data, prior), weight, (i, k))
        left, right = joint(-1), joint(1)
        slope, precision = (right - left) / 2, 2 * middle - left - right
        expected += slope**2 / (2 * precision) + np.log(2 * np.pi / precision) / 2
    return function(*call_for(name, case, i, k)[2]).log_odds, expected


def _of_joint(*names: str) -> dict[str, Callable]:
    return {name: partial(_matches_joint, name) for name in names}


IDENTITIES: dict[str, Callable] = {
    "residual_without": _residual,
    **_of_joint("dictionary_atom", "classifier_atom", "inclusion"),
    **_of_joint("dictionary_weight", "classifier_weight", "inclusion_probability"),
    **_of_joint("dictionary_weight_precision", "classifier_weight_precision"),
    **_of_joint("data_precision", "label_precision"),
    "collapsed_inclusion": partial(_collapsed_inclusion, "collapsed_inclusion"),
    **_of_joint("collapsed_weight_precision"),
    **_of_joint("masked_dictionary_atom", "masked_inclusion", "masked_dictionary_weight"),
    "masked_collapsed_inclusion": partial(_collapsed_inclusion, "masked_collapsed_inclusion"),
    **_of_joint("masked_data_precision"),
}
MASKED = [name for name in IDENTITIES if name.startswith("masked_")]
CAPPED = {
    "data_precision": "jbdc-cap",
    "masked_data_precision": "jbdc-cap",
    "label_precision": "jbdc-cap-h",
}


def check_caps(module: Any, seed: int) -> Iterator[Result]:
    """The identities of a twin's noise precisions, under priors that are cut off.

    The usual cases have no caps, so that someone who derives the source's model is marked right.
    """
    rng = np.random.default_rng(seed)
    for name, equation in CAPPED.items():
        cases, function = map(with_caps, jbdc_cases(seed)), getattr(module, name)
        right = [agree(*IDENTITIES[name](function, case, rng)) for case in cases]
        summary = f"exact on {sum(right)} of {len(right)} cases"
        yield Result(f"{name}, capped", verdict(all(right)), summary, equation)
