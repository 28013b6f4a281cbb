"""Two simpler mixtures of classifiers, to compare the infinite SVM with.

1. ``dpsvm``: DP-means, and then an SVM in each cluster.
2. ``dpmnl``: the formulas and the sweep of a mixture of multinomial logits.
3. ``leapfrog``: the loop of its Hamiltonian move.
4. ``dpmnl_chain``: its chain, which repeats the sweep.
"""

from bayesdict._lazy import lazy_names
from bayesdict.registry import HOMES

__all__ = ["DPMNLClassifier", "DPSVMClassifier"]

__getattr__, __dir__ = lazy_names(__name__, {name: HOMES[name] for name in __all__})
