"""A derivation in words: which terms hold the variable, and what each adds to each parameter."""

from typing import Any

import numpy as np

from bayesdict.verify.derivation.slices import Fit


def number(value: Any) -> str:
    """A number or an array, on one line, to four digits."""
    if np.ndim(value) == 0:
        return f"{value + 0.0:.4g}"
    if np.size(value) > 16:
        return f"(an array of {np.size(value)})"
    return "[" + ", ".join(map(number, value)) + "]"


def _share(part: Any, total: Any) -> str:
    """What a term adds to a total, with no trace of rounding where it adds nothing."""
    return number(np.where(np.abs(part) < 1e-9 * np.max(np.abs(total)), 0.0, part)[()])


def describe_fit(
    fit: Fit, names: list[str], variable: str, index: tuple[int, ...], has_jacobian: bool
) -> str:
    """The family, and a table that collects the terms in one of the cases."""
    subject = f"{variable}[{', '.join(map(str, index))}]" if index else variable
    if fit.scale:
        subject = f"{'exp' if fit.scale == 'log' else 'expit'}({subject})"
    usual = ", ".join(f"{name} = {number(value)}" for name, value in fit.parameters.items())
    lines = [f"{subject} | rest is {fit.family}. In one case, {usual or 'as it stands'}."]

    holds = [
        any(np.any(np.nan_to_num(each.parts[j])) for each in fit.sums.values())
        for j in range(len(names))
    ]
    if len(names) > 1 and any(holds):
        rows = [["term", *fit.sums]]
        for j in np.flatnonzero(holds):
            rows.append(
                [names[j], *(_share(each.parts[j], each.total) for each in fit.sums.values())]
            )
        if any(each.offset for each in fit.sums.values()):
            rows.append(["(the family)", *(number(each.offset) for each in fit.sums.values())])
        rows.append(["total", *(number(each.total) for each in fit.sums.values())])
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        for name, *cells in rows:
            padded = map(str.rjust, cells, widths[1:])
            lines.append("  ".join(["", name.ljust(widths[0]), *padded]))
        if free := [name for name, held in zip(names, holds, strict=True) if not held]:
            lines.append(f"Free of it, and so constant: {', '.join(free)}.")
    if fit.scale and has_jacobian:
        lines.append(
            f"This takes log_joint for a density of {variable} itself. If it is one of {subject}, "
            "add the Jacobian to it and derive again."
        )
    elif fit.scale:
        lines.append(f"This takes log_joint for a density of {subject}, as it can be no other.")
    return "\n".join(lines)
