"""JBDC: a Beta-Bernoulli dictionary and a classifier, learned together by Gibbs sampling."""

from bayesdict.jbdc import conditionals, reference, sweep
from bayesdict.jbdc.chain import sample
from bayesdict.jbdc.estimator import NoDictionaryControl
from bayesdict.jbdc.model import (
    Data,
    Prior,
    State,
    collapsed_log_joint,
    log_joint,
    simulate,
    simulate_data,
)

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
