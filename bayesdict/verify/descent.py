"""The check of an optimiser: no step may raise its objective."""

from collections.abc import Callable, Iterable, Mapping

from bayesdict.core.checks import check_count
from bayesdict.verify.result import Result


def check_descent(
    objective: Callable[..., float],
    steps: Mapping[str, Callable[..., object]],
    cases: Iterable[tuple],
    n_rounds: int = 3,
) -> Result:
    """Check that no step of any optimiser raises its objective by more than 1 part in 10¹².

    The objective and each step are called as ``f(*case)``, and a step changes the case in place. On
    failure the evidence names the ``step``.
    """
    n_steps = 0
    for case in cases:
        before = objective(*case)
        for name, step in list(steps.items()) * n_rounds:
            step(*case)
            after = objective(*case)
            if not after <= before + 1e-12 * abs(before):
                summary = f"{name} raised the objective from {before:.10g} to {after:.10g}"
                return Result("descent", "fail", summary, evidence={"step": name, "case": case})
            before = after
            n_steps += 1
    check_count("The number of steps checked", n_steps, 1)
    return Result("descent", "pass", f"none of {n_steps} steps raised the objective")
