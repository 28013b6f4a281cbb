"""Running an estimator's chains: warm starts and checkpoints."""

import copy
import math
import pickle
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike
from sklearn.base import is_classifier

from bayesdict.core.chain import Chain, kept_sweeps, stack_traces
from bayesdict.core.checks import check_count, check_memory, check_not_negative, check_runs
from bayesdict.core.digest import digest
from bayesdict.core.files import SavedElsewhere, check_writable, reserved
from bayesdict.core.noise import as_seed
from bayesdict.core.threads import thread_count
from bayesdict.estimators.folds import group_rows
from bayesdict.estimators.inputs import check_labelled, check_rows, fitting
from bayesdict.estimators.mixins import Estimator
from bayesdict.estimators.plan import Plan
from bayesdict.estimators.running import AnyChain, job_count, run_chains
from bayesdict.modelfile import load, save

MOST_DRAWS = 1_000_000  # Kept by all the chains together.
COLD_START = "Set warm_start=False to start afresh."
OTHER_CHECKPOINT = "Delete it to start afresh, or choose another path."


@contextmanager
def sampling(
    model: Estimator,
    X: ArrayLike,
    y: ArrayLike | None,
    fixed: tuple[str, ...],
    steering: tuple[str, ...] = (),
    groups: ArrayLike | None = None,
) -> Iterator["Run"]:
    """The body of a sampler's ``fit``.

    No chain goes on under other ``fixed`` parameters. A warm start may change the ``steering``
    ones, but a checkpoint may not, since it must end as an unbroken run would.
    """
    path = _checkpoint_path(model)
    with reserved(path) if path else nullcontext():
        with fitting(model) as fallback:
            run = Run(model, X, y, fixed, steering, groups, fallback)
            yield run
        run.save_checkpoint(model)


class Run:
    """One call of ``fit``. If it goes on from an earlier one, ``plan`` and ``chains`` are set."""

    def __init__(
        self,
        model: Estimator,
        X: ArrayLike,
        y: ArrayLike | None,
        fixed: tuple[str, ...],
        steering: tuple[str, ...],
        groups: ArrayLike | None,
        fallback: dict[str, object],
    ) -> None:
        self.model = model
        self.fallback = fallback
        self.checkpoint = _checkpoint_path(model)
        self.spare: Path | None = None  # Where the checkpoint went, if its file was in use.
        self.n_threads = thread_count(model.n_threads)
        self.n_jobs = job_count(model.n_jobs)
        self.last_sweep = check_count("n_sweeps", model.n_sweeps, 0)
        if model.n_chains is not None:
            check_runs("n_chains", model.n_chains, 1)
        if model.n_draws is not None:
            check_count("n_draws", model.n_draws, 1)
        self.is_warm = model.warm_start and hasattr(model, "plan_")

        earlier = copy.copy(model)  # Checking y sets classes_ afresh.
        if is_classifier(model):
            self.X, self.labels = check_labelled(model, X, y, reset=not self.is_warm)
            self.groups = group_rows(self.X, groups, self.labels)
        else:
            self.X = check_rows(model, X, reset=not self.is_warm)
        # Before any planning: whatever the model, a draw holds two vectors as wide as the rows.
        self._check_draws(model.n_chains or 1, 16 * self.X.shape[1])
        self.digests = {name: digest(getattr(model, name)) for name in fixed}
        self.digests["data"] = self._data_digest(_classes(model))

        self.plan: Plan | None = None
        self.chains: list[Any] = []  # Of the model's own subclass of Chain.
        if self.is_warm:
            self._continue_from(earlier)
            self.seed = self.chains[0].noise.seed
        else:
            self.seed = as_seed(model.random_state)
        if self.checkpoint and self.checkpoint.exists():
            self._continue_from_checkpoint(self.checkpoint, steering)

    def advance(self, plan: Plan, chains: list[AnyChain]) -> None:
        """Sweep these chains to the end, in place, and set ``plan_`` and ``trace_``."""
        model = self.model
        if model.n_draws is not None:
            self._check_draws(len(chains), len(pickle.dumps(chains[0]._draw())))
        model.plan_ = plan
        model._chains = chains
        model._digests = self.digests
        if not self.is_warm:
            model.__dict__.pop("_fitted", None)
        if self.checkpoint and not self.checkpoint.exists():
            self._save_unfinished()  # A model that cannot be saved fails now, and not later.
        # From here on a failure keeps the chains, so that a warm start can take them up.
        self.fallback.clear()
        self.fallback.update(vars(model))

        announce(model)
        n_jobs = min(self.n_jobs, len(chains))
        n_threads = model.n_threads or max(self.n_threads // n_jobs, 1)
        seconds = model.checkpoint_every if self.checkpoint else math.inf
        run_chains(chains, self.last_sweep, n_jobs, n_threads, seconds, self._save_unfinished)
        model.trace_ = stack_traces(chains)

    def _check_draws(self, n_chains: int, bytes_each: int) -> None:
        n_kept = n_chains * len(kept_sweeps(self.last_sweep, self.model.n_draws or 1))
        remedy = "Lower n_draws, n_chains or n_sweeps."
        if n_kept > MOST_DRAWS:
            raise ValueError(f"At most {MOST_DRAWS:,} draws may be kept, not {n_kept:,}. {remedy}")
        what = f"Keeping {n_kept:,} draws of {self.X.shape[1]:,} columns"
        check_memory(float(n_kept) * bytes_each, what, remedy)

    def save_checkpoint(self, model: Estimator) -> None:
        """Write the checkpoint, if there is one. A failure must not cost the run that it guards."""
        if self.checkpoint is None:
            return
        if self.spare:
            with suppress(OSError):  # This write takes its place.
                self.spare.unlink()
            self.spare = None
        try:
            save(model, self.checkpoint)
        except OSError as error:
            if isinstance(error, SavedElsewhere):
                self.spare = error.spare
            warnings.warn(f"The run goes on, but its checkpoint failed: {error}", stacklevel=2)

    def _save_unfinished(self) -> None:
        unfinished = copy.copy(self.model)
        unfinished.__dict__.pop("_fitted", None)
        self.save_checkpoint(unfinished)

    def _data_digest(self, classes: list[object]) -> str:
        if not classes:
            return digest(self.X)
        return digest((self.X, self.labels, [str(label) for label in classes]))

    def _changes_since(self, earlier: Estimator) -> list[str]:
        """The names of the fixed parameters that differ, and "data" if X or y does."""
        changed = [name for name, now in self.digests.items() if earlier._digests.get(name) != now]
        # To name the scaling that "auto" chose changes nothing.
        if "scaling" in changed and self.model.scaling == earlier.plan_.scaling:
            changed.remove("scaling")
        # Nor does it to write the label 1 as 1.0, though the digest has its spelling.
        if "data" in changed and _classes(self.model) == _classes(earlier):
            respelled = self._data_digest(_classes(earlier))
            if respelled == earlier._digests["data"]:
                changed.remove("data")
        return changed

    def _continue_from(self, earlier: Estimator) -> None:
        """Go on from the chains of the model's last fit."""
        if not earlier._chains:
            raise ValueError(
                f"This model was saved without its chains, so it cannot go on. {COLD_START}"
            )
        changed = self._changes_since(earlier)
        if "data" in changed:
            raise ValueError(
                "warm_start=True continues a chain on the data that it began with, but X or y "
                f"has changed. {COLD_START}"
            )
        if changed:
            raise ValueError(
                f"warm_start=True continues a chain, so {' and '.join(changed)} cannot change. "
                f"{COLD_START}"
            )
        self.plan = earlier.plan_
        self.chains = earlier._chains
        self.digests = earlier._digests | {"data": self.digests["data"]}
        self.last_sweep += _furthest(self.chains)

    def _continue_from_checkpoint(self, path: Path, steering: tuple[str, ...]) -> None:
        """Go on from the checkpoint's chains, if they are this run's and further on."""
        model = self.model
        saved = load(path)
        if type(saved) is not type(model) or not getattr(saved, "_chains", None):
            kind = type(model).__name__
            raise ValueError(f"{path} is not a checkpoint of a {kind}. {OTHER_CHECKPOINT}")
        sweep = _furthest(saved._chains)
        is_ahead = sweep > _furthest(self.chains)

        changed = self._changes_since(saved)
        seed_is_given = self.is_warm or isinstance(model.random_state, Integral)
        if seed_is_given and saved._chains[0].noise.seed != self.seed:
            changed.append("random_state")
        if is_ahead:
            changed += [name for name in steering if getattr(saved, name) != getattr(model, name)]
        if changed:
            raise ValueError(
                f"The checkpoint {path} is of a run with other {' and '.join(changed)}. "
                f"{OTHER_CHECKPOINT}"
            )
        if sweep > self.last_sweep:
            raise ValueError(
                f"The checkpoint {path} is at sweep {sweep}, past the {self.last_sweep} asked "
                f"for. {OTHER_CHECKPOINT}"
            )
        # A warm-up is worth keeping too, and nothing steers it.
        if is_ahead or (not self.chains and saved._chains[0].n_passes):
            self.plan = saved.plan_
            self.chains = saved._chains


def announce(model: Estimator) -> None:
    """Show a verbose model's plan, before the wait begins."""
    if model.verbose:
        print(model.plan_, file=sys.stderr, flush=True)


def _checkpoint_path(model: Estimator) -> Path | None:
    check_not_negative("checkpoint_every", model.checkpoint_every)
    if model.checkpoint is None:
        return None
    if not isinstance(model.checkpoint, str | PathLike):
        raise ValueError(f"checkpoint must be a file's path or None; got {model.checkpoint!r}.")
    check_writable(Path(model.checkpoint))
    return Path(model.checkpoint)


def _classes(model: Estimator) -> list[object]:
    return model.classes_.tolist() if is_classifier(model) else []


def _furthest(chains: Sequence[Chain]) -> int:
    return max((chain.n_sweeps for chain in chains), default=0)
