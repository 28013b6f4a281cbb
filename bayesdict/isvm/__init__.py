"""The infinite SVM: a Dirichlet process mixture of SVMs, and its Gibbs sampler.

The files, in reading order:

1. ``families`` and ``laws``: the distributions of the rows, and those that the sampler needs.
   ``diagonal``, with its compiled ``diagonal_gate``, is a sixth family, which can wait.
2. ``model``: the prior, the state and the target density. ``wide`` and ``neighbours`` can wait:
   they only save time.
3. ``reference``: every conditional, and a sweep, in plain NumPy.
4. ``conditionals``: the same functions, compiled. The formulas are in the .pxd files.
5. ``sweep``: the compiled sweep, with its bookkeeping in ``_kernel``.
6. ``predict``: the class probabilities under one draw.
7. ``start`` and ``chain``: the first state, and ``sample``.
"""

from bayesdict._lazy import lazy_names
from bayesdict.isvm import diagonal, families, laws, reference
from bayesdict.isvm.chain import sample
from bayesdict.isvm.model import Data, Prior, State, augmented_log_joint, log_joint

__all__ = [
    "Data",
    "Prior",
    "State",
    "augmented_log_joint",
    "conditionals",
    "diagonal",
    "families",
    "laws",
    "log_joint",
    "reference",
    "sample",
    "summarise_clusters",
    "sweep",
]

__getattr__, __dir__ = lazy_names(
    __name__,
    {
        "conditionals": "bayesdict.isvm.conditionals",
        "sweep": "bayesdict.isvm.sweep",
        "summarise_clusters": "bayesdict.estimators.mixtures.summary:summarise_clusters",
    },
)
