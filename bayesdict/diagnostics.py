"""Whether the chains of a fitted sampler mixed. Only `to_arviz` needs an optional package."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayesdict.core.arrays import Floats
from bayesdict.core.convergence import bulk_ess, r_hat, tail_ess

__all__ = ["Diagnosis", "diagnose", "to_arviz"]

# The thresholds of Vehtari et al. (2021).
LARGEST_R_HAT = 1.01
SMALLEST_ESS = 400
# A chain that keeps more than this share of its starting z has not left its start.
LARGEST_MEMORY = 0.8
# Above this λ_h, labels that are 0 or 1 are fitted to within 0.01.
LARGEST_LABEL_PRECISION = 1e4
FEWEST_DRAWS = 8
# Counts of accepted moves, and no property of the state.
NOT_DRAWS = ("splits_and_merges", "accepted")


@dataclass(frozen=True)
class Diagnosis:
    """What :func:`diagnose` found. Printing it gives the verdict in words, and the table."""

    mixed: bool  #: Whether no sign of trouble was found.
    verdict: str  #: The finding and what to do about it, in plain words.
    r_hat: dict[str, float]  #: For each quantity that moves; near 1 when the chains agree.
    ess: dict[str, float]  #: Its bulk effective sample size, or NaN if a chain is stuck.
    tail_ess: dict[str, float]  #: Likewise for its 5% and 95% quantiles.
    sweeps_wanted: int | None  #: The length of run to try next, if a longer one is the remedy.

    def __str__(self) -> str:
        lines = [self.verdict]
        if self.r_hat:
            lines.append(f"  {'':<18}{'R-hat':>7}{'bulk ESS':>10}{'tail ESS':>10}")
        for name, value in self.r_hat.items():
            sizes = f"{self.ess[name]:>10.0f}{self.tail_ess[name]:>10.0f}"
            lines.append(f"  {name:<18}{value:>7.3f}{sizes}")
        return "\n".join(lines)


def to_arviz(model: Any, burn_in: int | None = None) -> Any:
    """A sampler's ``trace_`` as an ``xarray.Dataset``, which every version of ArviZ reads.

    The first ``burn_in`` sweeps are left out; by default, the first half. No traced quantity
    depends on the order or signs of the atoms, or on how the clusters are numbered. ``model`` may
    also be a dict of arrays indexed by chain and sweep.
    """
    try:
        import xarray
    except ImportError:
        raise ImportError(
            "to_arviz needs xarray, which comes with ArviZ. Install it with: pip install arviz"
        ) from None
    draws = _draws(model, burn_in)
    variables = {name: (("chain", "draw", "class")[: x.ndim], x) for name, x in draws.items()}
    dataset = xarray.Dataset(variables)
    return dataset.assign_coords({axis: np.arange(size) for axis, size in dataset.sizes.items()})


def diagnose(model: Any, burn_in: int | None = None) -> Diagnosis:
    """Say whether the chains mixed. The arguments are those of :func:`to_arviz`.

    Each traced quantity needs a rank-normalised split R-hat of at most 1.01, and bulk and tail
    effective sample sizes of at least 400. It also fails a chain that never moves, and a JBDC chain
    that still has 80% of its starting z, or whose λ_h has :ref:`collapsed <collapse>`. One chain is
    judged by its two halves.
    """
    # A quantity for each class would give hundreds of rows, and some false alarm among them.
    draws = {name: np.atleast_3d(x).mean(axis=2) for name, x in _draws(model, burn_in).items()}
    n_chains, n_draws = next(iter(draws.values())).shape
    if n_draws < FEWEST_DRAWS:
        verdict = f"Too few sweeps to judge: {n_draws} after the burn-in."
        return Diagnosis(False, verdict, {}, {}, {}, 2 * max(_n_sweeps(model), SMALLEST_ESS))
    moving = {name: x for name, x in draws.items() if np.ptp(x) > 0}
    r_hats = {name: r_hat(x) for name, x in moving.items()}
    bulk = {name: bulk_ess(x) for name, x in moving.items()}
    tail = {name: tail_ess(x) for name, x in moving.items()}
    sizes = {name: min(bulk[name], tail[name]) for name in moving}

    memory = getattr(getattr(model, "_fitted", None), "memory_of_start", 0.0)
    trouble = _frozen_codes(memory, draws.get("lambda_h"))
    stuck = [j for j in range(n_chains) if all(np.ptp(x[j]) == 0 for x in moving.values())]
    if stuck:
        bulk = tail = dict.fromkeys(moving, np.nan)
        trouble = trouble or (
            f"chain {stuck[0] + 1} never moves, so no effective sample size can be trusted."
        )
    wanted = None
    if not trouble and (shortfall := _shortfall(r_hats, sizes, n_chains)):
        wanted = _sweeps_wanted(_n_sweeps(model), min(sizes.values()))
        trouble = (
            f"{shortfall}. Run {wanted} sweeps or more before you quote a posterior summary; "
            "the predictions may gain nothing by it."
        )

    subject = "The chain" if n_chains == 1 else f"The {n_chains} chains"
    verdict = f"{subject} did not mix: {trouble}"
    if not trouble:
        verdict = f"{subject} mixed, as far as the traced quantities show."
        if n_chains == 1:
            verdict += " Several chains would be a sharper test."
    return Diagnosis(not trouble, verdict, r_hats, bulk, tail, wanted)


def _frozen_codes(memory: float, lambda_h: Floats | None) -> str:
    """The troubles of a dictionary that R-hat can miss, since all chains have them alike."""
    findings, remedies = [], []
    if memory > LARGEST_MEMORY:
        findings.append(
            f"{memory:.0%} of the starting links between rows and atoms are still in place"
        )
        remedies += ["far fewer atoms than rows", 'scheme="collapsed"']
    if lambda_h is not None and (last := lambda_h[:, -1].max()) > LARGEST_LABEL_PRECISION:
        findings.append(
            f"the label precision has collapsed (lambda_h is {last:.0e}), which freezes the codes"
        )
        remedies.append('prior={"max_lambda_h": 10}')
    if not findings:
        return ""
    cost = "That can cost accuracy"
    if lambda_h is not None:
        cost += (
            ', and it ruins rule="linear", which relies on the start: on the YaleB faces that fell '
            "from 94% to 45%, and to chance with the cap"
        )
    return (
        f"{', and '.join(findings)}. Predictions may well be good, but the draws are no sample of "
        f"the posterior. To free the chain, use {', '.join(remedies)}. {cost}."
    )


def _shortfall(r_hats: dict[str, float], sizes: dict[str, float], n_chains: int) -> str:
    """Whether the draws disagree, or are only too few."""
    who = "its two halves" if n_chains == 1 else "they"
    if apart := [name for name in r_hats if r_hats[name] > LARGEST_R_HAT]:
        found = f"R-hat up to {max(r_hats.values()):.3f}, where {LARGEST_R_HAT} passes"
        return f"{who} disagree on {', '.join(apart)} ({found})"
    if few := [name for name in sizes if sizes[name] < SMALLEST_ESS]:
        found = f"as few as {int(min(sizes.values()))}, where {SMALLEST_ESS} pass"
        return f"{who} agree, but give too few effective draws of {', '.join(few)} ({found})"
    return ""


def _sweeps_wanted(n_sweeps: int, least_ess: float) -> int:
    """Effective draws grow in step with the sweeps. It is a guess, so it is rounded up."""
    wanted = n_sweeps * max(SMALLEST_ESS / least_ess, 2)
    unit = 10 ** int(math.log10(wanted))
    return unit * math.ceil(wanted / unit)


def _n_sweeps(model: Any) -> int:
    return np.shape(next(iter(_trace(model).values())))[1] - 1


def _trace(model: Any) -> Mapping[str, Any]:
    trace = model if isinstance(model, Mapping) else getattr(model, "trace_", None)
    if not trace:
        raise ValueError(f"This {type(model).__name__} has no trace: it is not a fitted sampler.")
    return trace


def _draws(model: Any, burn_in: int | None) -> dict[str, Floats]:
    trace = _trace(model)
    arrays = {
        name: np.asarray(x, dtype=float) for name, x in trace.items() if name not in NOT_DRAWS
    }
    shapes = {x.shape[:2] for x in arrays.values()}
    if len(shapes) != 1 or len(shape := shapes.pop()) < 2:
        raise ValueError("Every array of the trace must be indexed by the same chains and sweeps.")
    if spoiled := [name for name, x in arrays.items() if not np.isfinite(x[:, 1:]).all()]:
        raise ValueError(f"The trace of {spoiled[0]} holds NaN or an infinity.")
    if burn_in is not None and burn_in not in range(shape[1] - 1):
        raise ValueError(f"burn_in must be an integer from 0 to {shape[1] - 2}; got {burn_in!r}.")
    first = 1 + ((shape[1] - 1) // 2 if burn_in is None else int(burn_in))  # Sweep 0 is the start.
    return {name: x[:, first:] for name, x in arrays.items()}
