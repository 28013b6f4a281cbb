"""The definition of JBDC: its prior, data, state, joint density and forward simulation.

Tests use this file as their oracle, so it imports neither set of conditionals.
"""

from copy import deepcopy
from dataclasses import dataclass, fields

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike
from scipy.special import expit, logit

from bayesdict.core.arrays import Flags, Floats, Integers
from bayesdict.core.checks import (
    as_finite_matrix,
    as_flags,
    as_floats,
    as_indices,
    check_count,
    check_layout,
    check_positive,
)
from bayesdict.core.distributions import Bernoulli, Beta, Gamma, Normal
from bayesdict.core.labels import number_classes

SCHEMES = ("printed", "collapsed")
# The noise streams of a sweep: one for what all rows share, and two for each chunk of rows.
SHARED, COINS, WEIGHTS = range(3)
# Those of the start.
START, INACTIVE_WEIGHTS = range(3, 5)


@dataclass(frozen=True)
class Prior:
    """The fixed numbers of :eq:`jbdc-model`. Each Gamma has a shape and a rate.

    π is Beta(``a``/K, ``b`` (K − 1)/K). λ_s and λ_t are Gamma(``c``, ``d``). λ_y and λ_h are
    Gamma(``e``, ``f``). ``lambda_phi`` and ``lambda_psi`` are the precisions of the atoms.
    ``max_lambda_y`` cuts off λ_y's prior, which sets a least noise level: :eq:`jbdc-cap`.
    ``max_lambda_h`` does the same for λ_h, and so stops its collapse: :eq:`jbdc-cap-h`.
    """

    a: float = 1.0
    b: float = 1.0
    c: float = 1.0
    d: float = 1.0
    e: float = 1.0
    f: float = 1.0
    lambda_phi: float = 1.0
    lambda_psi: float = 1.0
    max_lambda_y: float | None = None
    max_lambda_h: float | None = None

    def __post_init__(self) -> None:
        for field in fields(self):
            if field.name.startswith("max_") and getattr(self, field.name) is None:
                continue
            value = check_positive(f"The prior's {field.name}", getattr(self, field.name))
            object.__setattr__(self, field.name, value)


class Data:
    """The rows ``Y`` (N × L), their ``labels``, and the label vectors ``H`` (N × C).

    Without ``H``, labels may be of any type: they are renumbered from 0 in sorted order
    and ``H`` is their one-hot code. With ``H``, they must already be numbers of its columns.

    A cell is missing if it is NaN or, whatever it holds, if the N × L mask ``observed`` is false
    there. The attribute ``observed`` is None for complete data, and ``Y`` holds 0 in the gaps.

    With ``label_channel=False`` the model has no h, Ψ or t, and ``H`` has no columns; the labels
    then only say which rows share π and λ_s. ``labels=None`` means that, with one class.
    """

    def __init__(
        self,
        Y: ArrayLike,
        labels: ArrayLike | None,
        H: ArrayLike | None = None,
        *,
        observed: ArrayLike | None = None,
        label_channel: bool = True,
    ) -> None:
        Y = as_floats("Y", Y, None, None)
        if Y.size == 0:
            raise ValueError(f"Y needs at least one row and one column; got {Y.shape}.")
        self.observed: Flags | None = None
        if observed is not None or np.isnan(Y.min()):
            self.observed = ~np.isnan(Y)
            if observed is not None:
                self.observed &= as_flags("observed", observed, *Y.shape)
            Y = np.where(self.observed, Y, 0)
        self.Y: Floats = as_finite_matrix("Y", Y)
        if labels is None:
            labels = np.zeros(len(Y), dtype=np.intp)
            label_channel = False
        if np.shape(labels) != (len(self.Y),):
            raise ValueError(f"Y has {len(self.Y)} rows, but labels has shape {np.shape(labels)}.")
        if H is None:
            classes, labels = number_classes("labels", labels)
            n_columns = len(classes) if label_channel else 0
            H = labels[:, None] == np.arange(n_columns)
        self.H: Floats = as_finite_matrix("H", H)
        self.n_classes: int = self.H.shape[1] if label_channel else int(np.max(labels)) + 1
        if len(self.H) != len(self.Y):
            raise ValueError(f"Y has {len(self.Y)} rows, but H has {len(self.H)}.")
        self.labels: Integers = as_indices("labels", labels, len(self.Y), self.n_classes)

    @property
    def label_channel(self) -> bool:
        """Whether the model has h, Ψ and t."""
        return self.H.shape[1] > 0

    @property
    def one_hot(self) -> Floats:
        """The labels' one-hot code, N × C, with or without the label channel."""
        return (self.labels[:, None] == np.arange(self.n_classes)).astype(float)

    @property
    def with_nan(self) -> Floats:
        """``Y`` with NaN in its gaps."""
        return self.Y if self.observed is None else np.where(self.observed, self.Y, np.nan)

    @property
    def n_observed(self) -> int:
        """The cells of ``Y`` that are not missing."""
        return self.Y.size if self.observed is None else int(np.count_nonzero(self.observed))

    @property
    def class_sizes(self) -> Integers:
        """The rows in each class, n_c."""
        return np.bincount(self.labels, minlength=self.n_classes)


@dataclass(eq=False)
class State:
    """Every unknown of :eq:`jbdc-model`. Atoms are rows, like samples.

    Without the label channel ``psi`` has no columns, and ``t``, ``lambda_t`` and ``lambda_h`` are
    never drawn.
    """

    phi: Floats  #: The dictionary, K × L.
    psi: Floats  #: The classifier, K × C.
    z: Flags  #: Whether row i uses atom k, N × K.
    s: Floats  #: The dictionary weights, N × K.
    t: Floats  #: The classifier weights, N × K.
    logit_pi: Floats  #: ln(π / (1 − π)), C × K. π itself is often below the smallest float.
    lambda_s: Floats  #: The precision of s in each class.
    lambda_t: Floats  #: The precision of t in each class.
    lambda_y: float  #: The precision of the noise in Y.
    lambda_h: float  #: The precision of the noise in H.

    @property
    def pi(self) -> Floats:
        """The chance that class c uses atom k, C × K."""
        return expit(self.logit_pi)

    @pi.setter
    def pi(self, value: Floats) -> None:
        self.logit_pi = logit(value)

    @property
    def n_atoms(self) -> int:
        """K."""
        return len(self.phi)

    def copy(self) -> "State":
        """A copy that shares no array with this state."""
        return deepcopy(self)

    def check(self, data: Data) -> None:
        """Raise ValueError unless the shapes and types fit ``data``."""
        N, L = data.Y.shape
        C = data.n_classes
        K = check_n_atoms(self.n_atoms)
        check_layout("state.z", self.z, np.bool_, N, K)
        shapes = {
            "phi": (K, L),
            "psi": (K, data.H.shape[1]),
            "s": (N, K),
            "t": (N, K),
            "logit_pi": (C, K),
            "lambda_s": (C,),
            "lambda_t": (C,),
        }
        for name, shape in shapes.items():
            check_layout(f"state.{name}", getattr(self, name), np.float64, *shape)


def check_n_atoms(n_atoms: int) -> int:
    """Return K as an int, if the model is defined for it."""
    if check_count("n_atoms", n_atoms, 1) == 1:
        raise ValueError("n_atoms must be at least 2: with K = 1 the Beta prior on π is improper.")
    return int(n_atoms)


def log_joint(state: State, data: Data, prior: Prior) -> float:
    """ln p(data, state), with every constant: :eq:`jbdc-joint`, :eq:`jbdc-masked-joint`."""
    K = state.n_atoms
    c = data.labels
    fitted = (state.z * state.s) @ state.phi
    seen = ... if data.observed is None else data.observed
    without_labels = (
        Normal(0, prior.lambda_phi).logpdf(state.phi)
        + Beta(prior.a / K, prior.b * (K - 1) / K).logpdf_at_logit(state.logit_pi)
        + Gamma(prior.c, prior.d).logpdf(state.lambda_s)
        + Gamma(prior.e, prior.f).below(prior.max_lambda_y).logpdf(state.lambda_y)
        + Bernoulli(state.logit_pi[c]).logpdf(state.z)
        + Normal(0, state.lambda_s[c, None]).logpdf(state.s)
        + Normal(fitted[seen], state.lambda_y).logpdf(data.Y[seen])
    )
    if not data.label_channel:
        return without_labels
    return (
        without_labels
        + Normal(0, prior.lambda_psi).logpdf(state.psi)
        + Gamma(prior.c, prior.d).logpdf(state.lambda_t)
        + Gamma(prior.e, prior.f).below(prior.max_lambda_h).logpdf(state.lambda_h)
        + Normal(0, state.lambda_t[c, None]).logpdf(state.t)
        + Normal((state.z * state.t) @ state.psi, state.lambda_h).logpdf(data.H)
    )


def collapsed_log_joint(state: State, data: Data, prior: Prior) -> float:
    """The joint with the inactive weights integrated out: :eq:`jbdc-collapsed-joint`.

    An inactive weight appears in its own prior alone, so integrating it out drops that factor.
    """
    inactive = ~state.z
    c = data.labels[inactive.nonzero()[0]]
    total = log_joint(state, data, prior) - Normal(0, state.lambda_s[c]).logpdf(state.s[inactive])
    if data.label_channel:
        total -= Normal(0, state.lambda_t[c]).logpdf(state.t[inactive])
    return total


def simulate(
    labels: ArrayLike,
    n_features: int,
    n_atoms: int,
    prior: Prior,
    rng: Generator,
    *,
    observed: ArrayLike | None = None,
    label_channel: bool = True,
) -> tuple[State, Data]:
    """Draw a state from the prior and data from the state: :eq:`jbdc-model`, top to bottom.

    The model makes ``H`` Gaussian, so here it is not one-hot. The last two arguments are those of
    :class:`Data`.
    """
    classes, c = number_classes("labels", labels)
    N = len(c)
    L = check_count("n_features", n_features, 1)
    C = len(classes)
    K = check_n_atoms(n_atoms)
    pi_prior = Beta(prior.a / K, prior.b * (K - 1) / K)
    logit_pi = np.array([[pi_prior.draw_logit(rng) for _ in range(K)] for _ in range(C)])
    lambda_s = np.array([Gamma(prior.c, prior.d).draw(rng) for _ in range(C)])
    lambda_t = np.array([Gamma(prior.c, prior.d).draw(rng) for _ in range(C)])
    state = State(
        phi=Normal(np.zeros((K, L)), prior.lambda_phi).draw(rng),
        psi=Normal(np.zeros((K, C if label_channel else 0)), prior.lambda_psi).draw(rng),
        z=Bernoulli(logit_pi[c]).draw(rng),
        s=Normal(np.zeros((N, K)), lambda_s[c, None]).draw(rng),
        t=Normal(np.zeros((N, K)), lambda_t[c, None]).draw(rng),
        logit_pi=logit_pi,
        lambda_s=lambda_s,
        lambda_t=lambda_t,
        lambda_y=Gamma(prior.e, prior.f).below(prior.max_lambda_y).draw(rng),
        lambda_h=Gamma(prior.e, prior.f).below(prior.max_lambda_h).draw(rng),
    )
    return state, simulate_data(state, c, rng, observed)


def simulate_data(
    state: State, labels: Integers, rng: Generator, observed: ArrayLike | None = None
) -> Data:
    """Draw ``Y`` and ``H`` given the state: the last line of :eq:`jbdc-model`."""
    Y = Normal((state.z * state.s) @ state.phi, state.lambda_y).draw(rng)
    H = Normal((state.z * state.t) @ state.psi, state.lambda_h).draw(rng)
    return Data(Y, labels, H, observed=observed, label_channel=H.size > 0)
