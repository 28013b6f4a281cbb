"""The infinite SVM: a Dirichlet process mixture of SVMs, and its Gibbs sampler."""

from bayesdict.isvm import conditionals, families, laws, reference, sweep
from bayesdict.isvm.chain import sample
from bayesdict.isvm.model import Data, Prior, State, augmented_log_joint, log_joint
from bayesdict.isvm.summary import summarise_clusters

__all__ = [
    "Data",
    "Prior",
    "State",
    "augmented_log_joint",
    "conditionals",
    "families",
    "laws",
    "log_joint",
    "reference",
    "sample",
    "summarise_clusters",
    "sweep",
]
