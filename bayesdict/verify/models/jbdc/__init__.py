"""The checks of JBDC: ``identities``, ``sweeps``, their ``summaries``, a ``battery``, ``bugs``."""

from bayesdict.jbdc import conditionals, reference
from bayesdict.verify.models import Model
from bayesdict.verify.models.jbdc import battery, bugs, identities, recording, sweeps

MODELS = {
    "jbdc": Model(
        reference,
        sweeps.check_installed,
        sweeps.check_copy,
        bugs.BUGS,
        conditionals,
        identities.IDENTITIES,
        identities.jbdc_cases,
        preamble="\n# A prior has a to f, lambda_phi, lambda_psi, max_lambda_y and max_lambda_h.\n",
        sweep_vectors=recording.sweep_vectors,
        batteries=battery.BATTERIES,
    )
}
