"""The base of the estimators that run Markov chains: warm starts and checkpoints."""

import copy
import math
from abc import abstractmethod
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any, Generic, Self

from bayesdict.core.arrays import Floats
from bayesdict.core.chain import AnyChain, run_chains, stack_traces
from bayesdict.core.checks import check_choice, check_count, check_not_negative
from bayesdict.core.digest import digest
from bayesdict.core.estimator import Estimator
from bayesdict.core.files import check_writable
from bayesdict.core.noise import Noise, as_seed
from bayesdict.core.saving import load, save
from bayesdict.core.threads import job_count, serial_blas, thread_count

BACKENDS = ("cython", "reference")


class Sampled(Estimator, Generic[AnyChain]):
    """A subclass supplies the three abstract methods, and calls ``_sample`` from ``fit``."""

    # The parameters that may not change while a chain goes on.
    _FIXED_BY_THE_CHAIN: tuple[str, ...]
    # Those that a warm start may change, though they steer the chain.
    _STEERING: tuple[str, ...] = ()
    _chains: list[AnyChain]
    _fixed: dict[str, str]
    prior_: Any

    @abstractmethod
    def _start_chains(self, X: Floats, labels: Any, keys: list[Noise]) -> list[AnyChain]:
        """One chain at sweep 0 for each key."""

    @abstractmethod
    def _configure(self, chain: AnyChain) -> None:
        """Pass on the parameters that may change while a chain goes on."""

    @abstractmethod
    def _summarise(self) -> None:
        """Set the fitted attributes from the chains."""

    def _default_n_chains(self, X: Floats) -> int:
        return 1

    def _conflicts(self, saved: AnyChain) -> list[str]:
        """Any further parameters in which a checkpoint's chain differs from this run's."""
        return []

    def __sklearn_is_fitted__(self) -> bool:
        return getattr(self, "_summarised", False)

    def _sample(self, X: Any, y: Any) -> Self:
        """The body of ``fit``."""
        check_choice("backend", getattr(self, "backend", "cython"), BACKENDS)
        check_count("n_sweeps", self.n_sweeps, 0)
        for name in "n_chains", "n_draws":
            if getattr(self, name) is not None:
                check_count(name, getattr(self, name), 1)
        given_threads, path = getattr(self, "n_threads", 1), self._checkpoint_path()
        n_threads, n_jobs = thread_count(given_threads), job_count(self.n_jobs)
        is_warm = self.warm_start and hasattr(self, "_chains")
        with self._undone_on_error(), serial_blas():
            if is_warm:
                self._check_warm_start(X, y)
            else:
                self._start(X, y)
            last_sweep = _furthest(self._chains) + self.n_sweeps
            if path and path.exists():
                self._take_up(path, last_sweep, is_warm or isinstance(self.random_state, Integral))
            else:
                self._save_unfinished()  # A model that cannot be saved fails now, and not later.
        for chain in self._chains:
            self._configure(chain)
        n_jobs = min(n_jobs, len(self._chains))
        if given_threads is None:
            n_threads = max(n_threads // n_jobs, 1)
        seconds = self.checkpoint_every if path else math.inf
        run_chains(
            self._chains,
            last_sweep,
            n_jobs,
            n_threads,
            self.verbose,
            seconds,
            self._save_unfinished,
        )
        with self._undone_on_error(), serial_blas():
            self.trace_ = stack_traces(self._chains)
            self._summarise()
        self._summarised = True
        if path:
            save(self, path)
        return self

    def _start(self, X: Any, y: Any) -> None:
        seed = as_seed(self.random_state)
        X, labels = self._training_data(X, y)
        keys = [Noise(seed, chain) for chain in range(self.n_chains or self._default_n_chains(X))]
        self._chains, self._summarised = self._start_chains(X, labels, keys), False
        self._fixed = self._digests(self._FIXED_BY_THE_CHAIN)

    def _check_warm_start(self, X: Any, y: Any) -> None:
        if not self._chains:
            raise ValueError(
                "This model was saved without its chains, so it cannot go on. Set "
                "warm_start=False to start afresh."
            )
        self._training_data(X, y, resuming=True)
        if changed := _changed(self._fixed, self._digests(self._FIXED_BY_THE_CHAIN)):
            raise ValueError(
                f"warm_start=True continues a chain, so {' and '.join(changed)} cannot "
                "change. Set warm_start=False to start afresh."
            )

    def _digests(self, names: tuple[str, ...]) -> dict[str, str]:
        return {name: digest(getattr(self, name)) for name in names}

    def _checkpoint_path(self) -> Path | None:
        check_not_negative("checkpoint_every", self.checkpoint_every)
        if self.checkpoint is None:
            return None
        if not isinstance(self.checkpoint, str | PathLike):
            raise ValueError(f"checkpoint must be a file's path or None; got {self.checkpoint!r}.")
        check_writable(Path(self.checkpoint))
        return Path(self.checkpoint)

    def _save_unfinished(self) -> None:
        if self.checkpoint is not None:
            unfinished = copy.copy(self)
            unfinished._summarised = False
            save(unfinished, self.checkpoint)

    def _take_up(self, path: Path, last_sweep: int, seed_is_given: bool) -> None:
        """Go on from the checkpoint's chains, if they are this run's and further on."""
        remedy = "Delete it to start afresh, or choose another path."
        saved = load(path)
        if type(saved) is not type(self) or not getattr(saved, "_chains", None):
            raise ValueError(f"{path} is not a checkpoint of a {type(self).__name__}. {remedy}")
        is_ahead = _furthest(saved._chains) > _furthest(self._chains)
        changed = _changed(saved._fixed, self._fixed)
        changed += self._conflicts(saved._chains[0])
        changed += ["data"] * (saved._fingerprint != self._fingerprint)
        if seed_is_given and saved._chains[0].noise.seed != self._chains[0].noise.seed:
            changed += ["random_state"]
        if is_ahead:
            changed += _changed(saved._digests(self._STEERING), self._digests(self._STEERING))
        if changed:
            raise ValueError(
                f"The checkpoint {path} is of a run with other {' and '.join(changed)}. {remedy}"
            )
        if _furthest(saved._chains) > last_sweep:
            raise ValueError(
                f"The checkpoint {path} is at sweep {_furthest(saved._chains)}, past the "
                f"{last_sweep} asked for. {remedy}"
            )
        if is_ahead:
            self._chains = saved._chains
            if hasattr(saved, "prior_"):  # A default prior can depend on the seed.
                self.prior_ = saved.prior_


def _furthest(chains: list[AnyChain]) -> int:
    return max(chain.n_sweeps for chain in chains)


def _changed(before: dict[str, str], now: dict[str, str]) -> list[str]:
    return [name for name in before if before[name] != now[name]]
