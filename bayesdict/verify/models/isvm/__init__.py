"""The checks of the infinite SVM.

Its functions are held to ``identities``, some of them ``collapsed``, on ``cases``; and its
``sweeps`` to an exact ``enumeration`` and a ``battery``. ``dpmnl`` checks the baseline that shares
its state, data and prior.
"""

from bayesdict.baselines import dpmnl as dpmnl_sweep
from bayesdict.isvm import conditionals, reference
from bayesdict.verify.models import Model
from bayesdict.verify.models.isvm import battery, bugs, cases, dpmnl, identities, recording, sweeps

PREAMBLE = """\
from bayesdict.isvm.laws import GammaMixture, ReciprocalInverseGaussian, TwoPieceNormal

# A prior has family, c, nu, margin, and alpha and variance as pairs.
"""
MODELS = {
    "gibbs-isvm": Model(
        reference,
        sweeps.check_installed,
        sweeps.check_copy,
        bugs.BUGS,
        conditionals,
        identities.IDENTITIES,
        cases.isvm_cases,
        domains={
            name: {"families": ["gaussian"]} for name in ("gate_variance", "collapsed_variance")
        },
        outputs={"binary_problem": ("sign", "margin")},
        preamble=PREAMBLE + cases.FAMILY_NOTE,
        sweep_vectors=recording.sweep_vectors,
        batteries={"gibbs-isvm": battery.BATTERY},
    ),
    "dpmnl": Model(dpmnl_sweep, dpmnl.check_sweep, dpmnl.check_sweep, dpmnl.BUGS),
}
