"""Check a derivation or an implementation, and name the equation that is wrong.

The general kit imports no model. Every check returns a ``result``.

- From densities: ``conditional``, with ``states`` and ``supports``; ``partitions``; and
  ``derivation``, which finds the right conditional.
- From draws alone: ``sampler``, ``invariance`` and ``calibration``. Beneath them, ``fields`` reads
  any state, ``summaries`` picks numbers from it, ``joint`` holds a model's exact draws, ``trial``
  runs a step from those, ``paired`` is the test, and ``sequential`` says when it may stop.
  ``examination`` chooses a sampler's trials, with ``probes``, ``agreement`` and ``taming``;
  ``verdicts`` names the wrong step, and ``report`` shows it.
- ``descent`` checks an optimiser, and ``planting`` makes bugs.

``models`` applies the kit to each of our models, and ``catalogue`` gathers them. On that stand the
commands: ``mutants`` for ``verify --mutants``, ``grading`` and ``template`` for ``check``, and
``vectors``. Both of those grade a whole sweep on a ``battery``.
"""

from typing import TYPE_CHECKING

from bayesdict._lazy import lazy_names
from bayesdict.verify.calibration import check_calibration
from bayesdict.verify.conditional import check_conditional
from bayesdict.verify.derivation import Conditional, Derivation, derive
from bayesdict.verify.descent import check_descent
from bayesdict.verify.invariance import check_invariance
from bayesdict.verify.partitions import check_partitions
from bayesdict.verify.report import Report
from bayesdict.verify.result import Result
from bayesdict.verify.sampler import check_sampler

# ruff: noqa: F401
if TYPE_CHECKING:
    from bayesdict.verify.catalogue import check_function
    from bayesdict.verify.grading import grade_file
    from bayesdict.verify.models.isvm.cases import isvm_cases, tiny_mixture
    from bayesdict.verify.models.isvm.enumeration import check_enumeration
    from bayesdict.verify.models.jbdc.identities import jbdc_cases
    from bayesdict.verify.models.jbdc.summaries import jbdc_summaries
    from bayesdict.verify.models.jbdc.sweeps import check_against_jags
    from bayesdict.verify.models.m2dpm import check_small_variance_limit, m2dpm_cases
    from bayesdict.verify.models.variational import variational_cases
    from bayesdict.verify.mutants import planted_bug

# These need a model, so each is imported on first use.
_HOMES = {
    "check_against_jags": "models.jbdc.sweeps",
    "check_enumeration": "models.isvm.enumeration",
    "check_function": "catalogue",
    "check_small_variance_limit": "models.m2dpm",
    "grade_file": "grading",
    "isvm_cases": "models.isvm.cases",
    "jbdc_cases": "models.jbdc.identities",
    "jbdc_summaries": "models.jbdc.summaries",
    "m2dpm_cases": "models.m2dpm",
    "planted_bug": "mutants",
    "tiny_mixture": "models.isvm.cases",
    "variational_cases": "models.variational",
}
__all__ = ["Report", "Result", "check_calibration", "check_conditional", "check_descent"]
__all__ += ["check_invariance", "check_partitions", "check_sampler", *_HOMES]
__all__ += ["Conditional", "Derivation", "derive"]
__getattr__, __dir__ = lazy_names(
    __name__, {name: f"{__name__}.{home}:{name}" for name, home in _HOMES.items()}
)
