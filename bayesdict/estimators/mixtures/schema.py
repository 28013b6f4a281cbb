"""The model files of the mixtures, in the notation of ``bayesdict.modelfile.schema``.

The sizes are N rows, K clusters on show, and S weight vectors in each cluster. The gate sees G
numbers in each row: L, or for the diagonal family two for each of its D columns.
"""

import numpy as np

from bayesdict.baselines import dpmnl
from bayesdict.baselines.dpmnl_chain import DPMNLChain
from bayesdict.core.distributions import Gamma, InverseGamma
from bayesdict.estimators.mixtures.base import Fitted
from bayesdict.estimators.schema import Schema, declare_chain
from bayesdict.isvm.chain import ISVMChain
from bayesdict.isvm.diagonal import SAMPLED_FAMILIES, Diagonal
from bayesdict.isvm.families import FAMILIES, Family
from bayesdict.isvm.model import Data, Prior, State
from bayesdict.isvm.predict import Mixture
from bayesdict.m2dpm.model import Settings
from bayesdict.modelfile.schema import Place, Record
from bayesdict.variational.predict import AveragedMixture

FAMILY = " | ".join(f"family.{kind.__name__}" for kind in SAMPLED_FAMILIES.values())
HINGE = f"family: {FAMILY}, c: positive, nu: positive, margin: positive"
DATA = "X: float[N G], U: float[N L+1], n_classes: count[C], labels: int[N]<C"
STATE = "z: int[N], mu: float[k G], eta: float[k S L+1], alpha: positive, variance: positive"
# The draws of formats 1 and 2 have no z.
MIXTURE = """sizes: int[k], mu: float[k G], eta: float[k S L+1], sharpness: positive
    z: labels[N] | null?"""
AVERAGED = "log_weights: float[k], factors: float[k 2 L], eta: float[k S L+1], variance: positive"
PRIOR = f"{HINGE}, alpha: Gamma | null, variance: InverseGamma | null"
CHAIN = "data: isvm.Data, state: {0}.State, prior: {0}.Prior, draws: dict isvm.Mixture"
TRACE = """log_joint: rows[t], n_clusters: rows[t], alpha: rows[t], variance: rows[t]
    splits_and_merges: rows[t]"""
GIBBS_TRACE = f"{TRACE}, largest_cluster: rows[t]"
DPMNL_TRACE = f"{TRACE}, nu: rows[t], accepted: rows[t]"
PREDICTOR = """mixtures: list isvm.Mixture | variational.Mixture
    shown: isvm.Mixture | variational.Mixture, hinge: tuple[2] positive | null, hard_gate: flag
    smoothing_target: float[L] | null, single: float[C L+1] | null, log_shares: float[C] | null"""

PLAN = f"family: {FAMILY}, nu: positive"
TRIAL = """predictor: text, sharpness: number, share_weight: number
    single_nu: positive?, single_sharpness: positive?"""
PLANNED = "classes_: labels[C], prior_: isvm.Prior"
CLUSTERS = """n_clusters_: count[K], labels_: int[N]<K, cluster_sizes_: int[K]
    cluster_centers_: real[K L], cluster_coef_: real[K S L], cluster_intercept_: real[K S]"""
DESCENT = f"{CLUSTERS}, objective_: number, n_iter_: count"
GIBBS = Schema(
    "gibbs",
    f"{PLAN}, variance: positive, n_chains: count[M], default_split_merge: number, {TRIAL}",
    PLANNED,
    f"{CLUSTERS}, trace_: isvm.Traces?",
    "isvm.Predictor",
    "isvm.Chain",
)
DPMNL = Schema(
    "dpmnl",
    f"{PLAN}, variance: positive, n_chains: count[M], learn_nu: flag, {TRIAL}",
    "classes_: labels[C], prior_: dpmnl.Prior",
    f"{CLUSTERS}, trace_: dpmnl.Traces?",
    "isvm.Predictor",
    "dpmnl.Chain",
)
M2DPM = Schema(
    "m2dpm",
    f"{PLAN}, gate_weight: positive, penalty: positive, n_starts: count, {TRIAL}",
    "classes_: labels[C], settings_: m2dpm.Settings",
    DESCENT,
    "isvm.Predictor",
)
VARIATIONAL = Schema(
    "variational",
    f"{PLAN}, variance: positive, n_starts: count, {TRIAL}",
    PLANNED,
    DESCENT,
    "isvm.Predictor",
)


def _check_shown(fitted: Fitted, place: Place) -> None:
    n_scores = 1 if place.shared["C"] == 2 else place.shared["C"]
    (place / "shown/eta").match(f"K {n_scores} L+1", fitted.shown.eta.shape)


def _check_width(family: Family, place: Place) -> None:
    place.match("G", (family.width,))


def _check_sizes(results: dict, place: Place) -> None:
    sizes = np.bincount(results["labels_"])
    place.require(np.array_equal(sizes, results["cluster_sizes_"]), "have the sizes of its labels")


def _check_partition(draw: Mixture, place: Place) -> None:
    if draw.z is not None:
        compact = np.min_scalar_type(len(draw.sizes) - 1)
        place.require(draw.z.dtype == compact, f"have a z of the type {compact}")
        place.require(np.array_equal(np.bincount(draw.z), draw.sizes), "have the sizes of its z")


def _check_warm_up(chain: ISVMChain, place: Place) -> None:
    chain.state.check(chain.data)
    most = 0 if chain.n_sweeps else chain.n_passes
    place.require(chain.passes_left <= most, f"have at most {most} passes of its warm-up left")


for schema in GIBBS, DPMNL, M2DPM, VARIATIONAL:
    schema.results.check = _check_sizes
for kind in FAMILIES.values():
    Record(f"family.{kind.__name__}", kind, "A: float[L], B: float[L]", _check_width)
DIAGONAL = "A: float[D], B: float[D], shape: positive, weight: positive, floor: float[D]"
Record("family.Diagonal", Diagonal, DIAGONAL, _check_width)
for law in Gamma, InverseGamma:
    Record(law.__name__, law, "shape: positive, rate: positive")
Record("isvm.Prior", Prior, PRIOR)
Record("dpmnl.Prior", dpmnl.Prior, f"{PRIOR}, weight_variance: InverseGamma | null")
Record("m2dpm.Settings", Settings, f"{HINGE}, gate_weight: positive, penalty: positive")
Record("isvm.Data", Data, DATA)
Record("isvm.State", State, STATE)
Record("dpmnl.State", dpmnl.State, f"{STATE}, nu: positive")
Record("isvm.Mixture", Mixture, MIXTURE, _check_partition)
Record("variational.Mixture", AveragedMixture, AVERAGED)
GIBBS_CHAIN = f"""{CHAIN.format("isvm")}
    backend: text, scheme: text, split_merge: number, passes_left: count?"""
declare_chain("isvm", ISVMChain, GIBBS_CHAIN, GIBBS_TRACE, _check_warm_up)
declare_chain("dpmnl", DPMNLChain, CHAIN.format("dpmnl"), DPMNL_TRACE)
Record("isvm.Predictor", Fitted, PREDICTOR, _check_shown)
