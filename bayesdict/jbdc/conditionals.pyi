from bayesdict.core.arrays import Flags, Floats
from bayesdict.core.distributions import Bernoulli, Beta, Gamma, Normal, TruncatedGamma
from bayesdict.jbdc.model import Prior

def residual_without(k: int, rows: Floats, codes: Floats, atoms: Floats) -> Floats: ...
def dictionary_atom(z: Flags, s: Floats, r: Floats, lambda_y: float, prior: Prior) -> Normal: ...
def classifier_atom(z: Flags, t: Floats, q: Floats, lambda_h: float, prior: Prior) -> Normal: ...
def inclusion(
    logit_pi: float,
    s: float,
    t: float,
    phi: Floats,
    psi: Floats,
    r: Floats,
    q: Floats,
    lambda_y: float,
    lambda_h: float,
) -> Bernoulli: ...
def dictionary_weight(
    z: bool, phi: Floats, r: Floats, lambda_s: float, lambda_y: float
) -> Normal: ...
def classifier_weight(
    z: bool, psi: Floats, q: Floats, lambda_t: float, lambda_h: float
) -> Normal: ...
def inclusion_probability(count: int, class_size: int, n_atoms: int, prior: Prior) -> Beta: ...
def dictionary_weight_precision(s: Floats, prior: Prior) -> Gamma: ...
def classifier_weight_precision(t: Floats, prior: Prior) -> Gamma: ...
def data_precision(residuals: Floats, prior: Prior) -> Gamma | TruncatedGamma: ...
def label_precision(residuals: Floats, prior: Prior) -> Gamma: ...
def collapsed_inclusion(
    logit_pi: float,
    lambda_s: float,
    lambda_t: float,
    phi: Floats,
    psi: Floats,
    r: Floats,
    q: Floats,
    lambda_y: float,
    lambda_h: float,
) -> Bernoulli: ...
def collapsed_weight_precision(z: Flags, weights: Floats, prior: Prior) -> Gamma: ...
def masked_dictionary_atom(
    z: Flags, s: Floats, r: Floats, lambda_y: float, prior: Prior, observed: Flags
) -> Normal: ...
def masked_inclusion(
    logit_pi: float,
    s: float,
    t: float,
    phi: Floats,
    psi: Floats,
    r: Floats,
    q: Floats,
    lambda_y: float,
    lambda_h: float,
    observed: Flags,
) -> Bernoulli: ...
def masked_dictionary_weight(
    z: bool, phi: Floats, r: Floats, lambda_s: float, lambda_y: float, observed: Flags
) -> Normal: ...
def masked_collapsed_inclusion(
    logit_pi: float,
    lambda_s: float,
    lambda_t: float,
    phi: Floats,
    psi: Floats,
    r: Floats,
    q: Floats,
    lambda_y: float,
    lambda_h: float,
    observed: Flags,
) -> Bernoulli: ...
def masked_data_precision(
    residuals: Floats, prior: Prior, observed: Flags
) -> Gamma | TruncatedGamma: ...
