"""The model files of JBDC's estimators, in the notation of ``bayesdict.modelfile.schema``.

The sizes are N rows, K atoms of which A are in use, and H columns in the label channel.
"""

import numpy as np

from bayesdict.estimators.calibration import Calibration
from bayesdict.estimators.gaussian_rule import GaussianRule
from bayesdict.estimators.gaussians import Moments
from bayesdict.estimators.jbdc.code_rules import CodeRule
from bayesdict.estimators.jbdc.summary import Fitted
from bayesdict.estimators.mixins import Estimator
from bayesdict.estimators.schema import Schema, declare_chain
from bayesdict.jbdc.chain import Draw, JBDCChain
from bayesdict.jbdc.model import Data, Prior, State
from bayesdict.modelfile.schema import Place, Record, build
from bayesdict.modelfile.values import Node

PRIOR = """a: positive, b: positive, c: positive, d: positive, e: positive, f: positive
    lambda_phi: positive, lambda_psi: positive, max_lambda_y: positive | null
    max_lambda_h: positive | null?"""
DATA = """Y: float[N L], observed: bool[N L] | null, H: float[N H]
    n_classes: count[C], labels: int[N]<C"""
STATE = """phi: float[K L], psi: float[K H], z: bool[N K], s: float[N K], t: float[N K]
    logit_pi: real[C K], lambda_s: float[C], lambda_t: float[C]
    lambda_y: positive, lambda_h: positive"""
DRAW = "phi: float[k L], psi: float[k H], codes: sparse[N k], lambda_y: positive"
CHAIN = """data: jbdc.Data, state: jbdc.State, prior: jbdc.Prior, scheme: text, backend: text
    first_z: int[active], draws: dict jbdc.Draw, n_passes: count?, passes_left: count?"""
TRACE = """log_joint: rows[t], lambda_y: rows[t], lambda_s: rows[t C], atoms_in_use: rows[t]
    atoms_per_row: rows[t], lambda_h: rows[t]?, lambda_t: rows[t C]?"""

CALIBRATION = "log_prior: float[C], temperature: positive, doubt: number"
MOMENTS = """axes: float[L r], means: float[C r], roots: list[C] float[rows r], pooled: float[r]
    noise_variance: positive"""
GAUSSIAN_RULE = """draws: list jbdc.Moments, g: number, epsilon: positive
    calibration: jbdc.Calibration, fell_back: flag?"""
CODE_RULE = "draws: list tuple[2] any, n_nonzero_coefs: count, calibration: jbdc.Calibration"
PREDICTOR = """atoms: float[A L], draws: list jbdc.Draw, mean_row: float[L]
    flat_columns: int[flat]<L, empty_columns: int[empty]<L, rows_digest: text, seed: count
    memory_of_start: number, noise_std: number, rule: jbdc.GaussianRule | jbdc.CodeRule | null
    groups: int[N] | null?, std_factors: float[2] | null?, misfit_std: number?"""

PLAN = """label_channel: flag, n_atoms: count[K], prior: jbdc.Prior, start: text
    warm_up: count, n_chains: count[M], n_draws: count"""
PLANNED = "prior_: jbdc.Prior, scale_: number, mean_: float[L]"
RESULTS = "n_atoms_: count[A], components_: real[A L], trace_: jbdc.Traces?"


class DictionarySchema(Schema):
    """The file of an estimator that imputes."""

    def dump(self, model: Estimator, resumable: bool) -> Node:
        """As ``Schema.dump``. A file without the training rows could not measure κ later."""
        if not resumable and hasattr(model, "_fitted"):
            model._calibrated()
        return super().dump(model, resumable)


CLASSIFIER = DictionarySchema(
    "jbdc",
    PLAN,
    f"classes_: labels[C], {PLANNED}",
    f"{RESULTS}, class_usage_: float[C A], rule_settings_: dict number",
    "jbdc.Predictor",
    "jbdc.Chain",
)
DICTIONARY = DictionarySchema(
    "dictionary",
    PLAN,
    PLANNED,
    f"{RESULTS}, usage_: float[A], noise_std_: real[L] | number",
    "jbdc.Predictor",
    "jbdc.Chain",
)
CONTROL = Schema(
    "control",
    "",
    "classes_: labels[C], scale_: number",
    "rule_settings_: dict number",
    "jbdc.GaussianRule",
)


def _check_roots(moments: Moments, place: Place) -> None:
    """A root has L rows, or else it is its class's rows less their mean."""
    for root in moments.roots:
        is_whole = len(root) == len(moments.axes) or np.abs(root.sum(axis=0)).max() < 1e-7
        place.require(is_whole and root.shape[1] == len(moments.pooled), "have whole roots")


def _check_pairs(rule: CodeRule, place: Place) -> None:
    for number, (phi, psi) in enumerate(rule.draws):
        build(phi, f"float[{len(psi)} L]", place / number)
        build(psi, f"float[{len(phi)} C]", place / number)


def _check_columns(fitted: Fitted, place: Place) -> None:
    flat = fitted.flat_columns
    empty = fitted.empty_columns
    is_sound = np.array_equal(np.union1d(flat, empty), flat) and all(np.diff(empty) > 0)
    place.require(is_sound, "list each flat column once, with the empty ones among them")


Record("jbdc.Prior", Prior, PRIOR)
Record("jbdc.Data", Data, DATA)
Record("jbdc.State", State, STATE)
Record("jbdc.Draw", Draw, DRAW)
declare_chain("jbdc", JBDCChain, CHAIN, TRACE)
Record("jbdc.Calibration", Calibration, CALIBRATION)
Record("jbdc.Moments", Moments, MOMENTS, _check_roots)
Record("jbdc.GaussianRule", GaussianRule, GAUSSIAN_RULE)
Record("jbdc.CodeRule", CodeRule, CODE_RULE, _check_pairs)
Record("jbdc.Predictor", Fitted, PREDICTOR, _check_columns)
