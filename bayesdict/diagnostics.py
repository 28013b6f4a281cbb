"""Whether the chains of a fitted sampler mixed. ArviZ computes R-hat and the effective sizes."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import numpy as np

from bayesdict.core.arrays import Floats

__all__ = ["Diagnosis", "diagnose", "to_arviz"]

LARGEST_R_HAT, SMALLEST_ESS = 1.05, 100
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

    def __str__(self) -> str:
        rows = [f"  {name:<18}{self.r_hat[name]:>7.2f}{self.ess[name]:>16.0f}" for name in self.ess]
        heading = [f"  {'':<18}{'R-hat':>7}{'effective draws':>16}"] if rows else []
        return "\n".join([self.verdict, *heading, *rows])


def to_arviz(model: Any, burn_in: int | None = None) -> Any:
    """A sampler's ``trace_`` as an ``xarray.Dataset``, which every version of ArviZ reads.

    The first ``burn_in`` sweeps are left out; by default, the first half. No traced quantity
    depends on the order or signs of the atoms, or on how the clusters are numbered. ``model`` may
    also be a dict of arrays indexed by chain and sweep.
    """
    return _dataset(_draws(model, burn_in))


def diagnose(model: Any, burn_in: int | None = None) -> Diagnosis:
    """Say whether the chains mixed. The arguments are those of :func:`to_arviz`.

    It fails an R-hat above 1.05, fewer than 100 effective draws, a chain that never moves, and a
    JBDC chain that still has 80% of its starting z, or whose λ_h has :ref:`collapsed <collapse>`.
    One chain is judged by its two halves.
    """
    # A quantity for each class would give hundreds of rows, and some false alarm among them.
    draws = {name: np.atleast_3d(x).mean(axis=2) for name, x in _draws(model, burn_in).items()}
    n_chains, n_draws = next(iter(draws.values())).shape
    if n_draws < FEWEST_DRAWS:
        return Diagnosis(False, f"Too few sweeps to judge: {n_draws} after the burn-in.", {}, {})
    moving = {name: x for name, x in draws.items() if np.ptp(x) > 0}
    stuck = [j for j in range(n_chains) if all(np.ptp(x[j]) == 0 for x in moving.values())]
    if n_chains == 1:
        moving = {name: x[0, n_draws % 2 :].reshape(2, -1) for name, x in moving.items()}
    r_hat, ess = _statistics(moving)
    if stuck:
        ess = dict.fromkeys(ess, np.nan)
    memory = getattr(getattr(model, "_fitted", None), "memory_of_start", 0.0)
    trouble = _frozen_codes(memory, draws.get("lambda_h")) or _trouble(r_hat, ess, stuck)
    subject = "The chain" if n_chains == 1 else f"The {n_chains} chains"
    verdict = f"{subject} did not mix: {trouble}"
    if not trouble:
        verdict = f"{subject} mixed, as far as the traced quantities show."
        if n_chains == 1:
            verdict += " Several chains would be a sharper test."
    return Diagnosis(not trouble, verdict, r_hat, ess)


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
            "from 94% to 45%, and to 5% with the cap"
        )
    return (
        f"{', and '.join(findings)}. Predictions may well be good, but the draws are no sample of "
        f"the posterior. To free the chain, use {', '.join(remedies)}. {cost}."
    )


def _trouble(r_hat: dict, ess: dict, stuck: list[int]) -> str:
    if stuck:
        return f"chain {stuck[0] + 1} never moves, so no effective sample size can be trusted."
    if apart := [name for name in r_hat if not r_hat[name] <= LARGEST_R_HAT]:
        return (
            f"R-hat is above {LARGEST_R_HAT} for {', '.join(apart)}, so the draws still drift or "
            "depend on their start. Run more sweeps before you quote any posterior summary; "
            "the predictions may gain nothing by it."
        )
    if few := [name for name in ess if not ess[name] >= SMALLEST_ESS]:
        return f"{', '.join(few)} had under {SMALLEST_ESS} effective draws. Run more sweeps."
    return ""


def _statistics(draws: dict[str, Floats]) -> list[dict[str, float]]:
    arviz = _optional("arviz")
    # Trouble goes in the verdict, once, and not in a warning for each quantity.
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        return [
            {name: float(statistic(_dataset({name: x}))[name]) for name, x in draws.items()}
            for statistic in (arviz.rhat, arviz.ess)
        ]


def _draws(model: Any, burn_in: int | None) -> dict[str, Floats]:
    trace = model if isinstance(model, Mapping) else getattr(model, "trace_", None)
    if not trace:
        raise ValueError(f"This {type(model).__name__} has no trace: it is not a fitted sampler.")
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


def _dataset(draws: dict[str, Floats]) -> Any:
    variables = {name: (("chain", "draw", "class")[: x.ndim], x) for name, x in draws.items()}
    dataset = _optional("xarray").Dataset(variables)
    return dataset.assign_coords({axis: np.arange(size) for axis, size in dataset.sizes.items()})


def _optional(name: str) -> Any:
    try:
        with warnings.catch_warnings(action="ignore", category=FutureWarning):
            return import_module(name)
    except ImportError:
        raise ImportError(
            "Diagnostics need ArviZ, which is optional. Install it with: pip install arviz"
        ) from None
    except Exception as error:  # ArviZ 0.23 makes a cache folder as it loads, for one.
        raise ImportError(f"Diagnostics need {name}, which failed to load: {error}") from error
