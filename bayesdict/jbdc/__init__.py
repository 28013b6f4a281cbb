"""JBDC: a Beta-Bernoulli dictionary and a classifier, learned together by Gibbs sampling.

The files, in reading order:

1. ``model``: the prior, the state and the joint density.
2. ``reference``: every conditional, and a sweep, in plain NumPy.
3. ``conditionals``: the same functions, compiled. The formulas are in conditionals.pxd.
4. ``sweep``: the compiled sweep, with its bookkeeping in ``_kernel``.
5. ``defaults``, ``start`` and ``warm_up``: K, the prior, and the way to sweep 0.
6. ``trace`` and ``chain``: what is recorded after a sweep, and ``sample``.
"""

from bayesdict._lazy import lazy_names
from bayesdict.jbdc import reference
from bayesdict.jbdc.chain import sample
from bayesdict.jbdc.model import (
    Data,
    Prior,
    State,
    collapsed_log_joint,
    log_joint,
    simulate,
    simulate_data,
)
from bayesdict.registry import HOMES

__all__ = [
    "Data",
    "NoDictionaryControl",
    "Prior",
    "State",
    "collapsed_log_joint",
    "conditionals",
    "log_joint",
    "reference",
    "sample",
    "simulate",
    "simulate_data",
    "sweep",
]

__getattr__, __dir__ = lazy_names(
    __name__,
    {
        "conditionals": "bayesdict.jbdc.conditionals",
        "sweep": "bayesdict.jbdc.sweep",
        "NoDictionaryControl": HOMES["NoDictionaryControl"],
    },
)
