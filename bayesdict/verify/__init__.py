"""Check a derivation or an implementation, and name the equation that is wrong."""

from bayesdict.verify.cases import isvm_cases, jbdc_cases, m2dpm_cases
from bayesdict.verify.catalogue import check_function
from bayesdict.verify.conditional import check_conditional
from bayesdict.verify.grading import grade_file
from bayesdict.verify.mixtures import check_descent, check_enumeration, check_small_variance_limit
from bayesdict.verify.mutants import planted_bug
from bayesdict.verify.result import Result
from bayesdict.verify.sampling import check_calibration, check_invariance
from bayesdict.verify.suite import check_against_jags, jbdc_summaries, tiny_mixture
from bayesdict.verify.variational_identities import variational_cases

__all__ = [
    "Result",
    "check_against_jags",
    "check_calibration",
    "check_conditional",
    "check_descent",
    "check_enumeration",
    "check_function",
    "check_invariance",
    "check_small_variance_limit",
    "grade_file",
    "isvm_cases",
    "jbdc_cases",
    "jbdc_summaries",
    "m2dpm_cases",
    "planted_bug",
    "tiny_mixture",
    "variational_cases",
]
