"""The scaling that the commands choose."""

from types import SimpleNamespace

import numpy as np
import pytest

from bayesdict.cli.scaling import choose_scaling

RNG = np.random.default_rng(0)
Y = np.arange(60) % 2
PIXELS = RNG.random((60, 80))
LIT = PIXELS * RNG.lognormal(0, 0.5, (60, 1))
FADING = PIXELS * np.geomspace(1, 1e-4, 80)
CASES = {
    "a narrow table": (LIT[:, :20], "columns"),
    "mixed units": (FADING, "columns"),
    "one tiny unit": (PIXELS * [1e-4, *[1] * 79], "columns"),
    "a large offset": (PIXELS + 1000, "columns"),
    "nothing but zeros": (0 * PIXELS, "columns"),
    "pixels": (PIXELS, "none"),
    "rows of unit length": (FADING / np.linalg.norm(FADING, axis=1, keepdims=True), "none"),
    "lengths that tell the class": (PIXELS * (1 + 2 * Y[:, None]), "none"),
    "uneven lighting": (LIT, "rows"),
    "uneven lighting and gaps": (np.where(RNG.random(LIT.shape) < 0.1, np.nan, LIT), "rows"),
}


@pytest.mark.parametrize("case", CASES)
def test_the_choice_for_jbdc(case):
    X, expected = CASES[case]
    assert choose_scaling("jbdc", None, SimpleNamespace(X=X, y=Y)) == expected


def test_the_flag_and_the_mixtures_come_first():
    data = SimpleNamespace(X=LIT, y=Y)
    assert choose_scaling("jbdc", "none", data) == "none"
    assert choose_scaling("m2dpm", None, data) == "columns"
