"""A swap reaches a function's callers, and nobody else."""

import pytest

from bayesdict.core import swapping
from bayesdict.core.swapping import private_copy, swap, swapped


def test_a_swap_in_a_private_copy_reaches_its_callers_alone():
    copy = private_copy(swapping)
    swap(vars(copy), {"swap": lambda *_: None})
    namespace = {"f": min}
    with copy.swapped(namespace, {"f": max}):
        assert namespace == {"f": min}
    with swapped(namespace, {"f": max}):
        assert namespace == {"f": max}


@pytest.mark.parametrize(("name", "error"), [("g", ZeroDivisionError), ("misspelt", KeyError)])
def test_an_error_leaves_the_namespace_as_it_was(name, error):
    namespace = {"f": min, "g": min}
    with pytest.raises(error), swapped(namespace, {"f": max, name: max}):
        raise ZeroDivisionError
    assert namespace == {"f": min, "g": min}
