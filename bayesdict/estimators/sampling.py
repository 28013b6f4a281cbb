"""Running an estimator's chains: warm starts and checkpoints."""

import copy
import math
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any

from sklearn.base import is_classifier

from bayesdict.core.chain import stack_traces
from bayesdict.core.checks import check_count, check_not_negative
from bayesdict.core.digest import digest
from bayesdict.core.files import check_writable
from bayesdict.core.noise import as_seed
from bayesdict.core.running import run_chains
from bayesdict.core.threads import job_count, thread_count
from bayesdict.estimators.inputs import check_labelled, check_rows, fitting
from bayesdict.estimators.plan import Plan
from bayesdict.modelfile import load, save

COLD_START = "Set warm_start=False to start afresh."
OTHER_CHECKPOINT = "Delete it to start afresh, or choose another path."


@contextmanager
def sampling(
    model: Any, X: Any, y: Any, fixed: tuple[str, ...], steering: tuple[str, ...] = ()
) -> Iterator["Run"]:
    """The body of a sampler's ``fit``.

    No chain goes on under other ``fixed`` parameters. A warm start may change the ``steering``
    ones, but a checkpoint may not, since it must end as an unbroken run would.
    """
    with fitting(model) as fallback:
        run = Run(model, X, y, fixed, steering, fallback)
        yield run
    if run.checkpoint:
        save(model, run.checkpoint)


class Run:
    """One call of ``fit``. If it goes on from an earlier one, ``plan`` and ``chains`` are set."""

    def __init__(
        self,
        model: Any,
        X: Any,
        y: Any,
        fixed: tuple[str, ...],
        steering: tuple[str, ...],
        fallback: dict[str, Any],
    ) -> None:
        self.model, self.fallback, self.checkpoint = model, fallback, _checkpoint_path(model)
        self.n_threads, self.n_jobs = thread_count(model.n_threads), job_count(model.n_jobs)
        self.last_sweep = check_count("n_sweeps", model.n_sweeps, 0)
        for name in "n_chains", "n_draws":
            if getattr(model, name) is not None:
                check_count(name, getattr(model, name), 1)
        self.is_warm = model.warm_start and hasattr(model, "plan_")
        self.labels: Any = None
        if is_classifier(model):
            self.X, self.labels = check_labelled(model, X, y, reset=not self.is_warm)
            data: Any = self.X, self.labels, [str(label) for label in model.classes_.tolist()]
        else:
            data = self.X = check_rows(model, X, reset=not self.is_warm)
        self.digests = {name: digest(getattr(model, name)) for name in fixed}
        self.digests["data"] = digest(data)
        self.plan: Plan | None = None
        self.chains: list[Any] = []
        if self.is_warm:
            self._take_own_chains()
        self.seed = self.chains[0].noise.seed if self.is_warm else as_seed(model.random_state)
        if self.checkpoint and self.checkpoint.exists():
            self._take_checkpoint(self.checkpoint, steering)

    def advance(self, plan: Plan, chains: list[Any]) -> None:
        """Sweep these chains to the end, in place, and set ``plan_`` and ``trace_``."""
        model = self.model
        model.plan_, model._chains, model._digests = plan, chains, self.digests
        if not self.is_warm:
            vars(model).pop("_fitted", None)
        if self.checkpoint and not self.checkpoint.exists():
            self._save_unfinished()  # A model that cannot be saved fails now, and not later.
        # From here on a failure keeps the chains, so that a warm start can take them up.
        self.fallback.clear()
        self.fallback.update(vars(model))
        announce(model)
        n_jobs = min(self.n_jobs, len(chains))
        n_threads = model.n_threads or max(self.n_threads // n_jobs, 1)
        seconds = model.checkpoint_every if self.checkpoint else math.inf
        run_chains(chains, self.last_sweep, n_jobs, n_threads, seconds, self._after_round)
        model.trace_ = stack_traces(chains)

    def _after_round(self) -> None:
        try:
            self._save_unfinished()
        except OSError:
            # A full disk must not cost a finished run. The save after the summary reports it.
            if any(chain.n_sweeps < self.last_sweep for chain in self.model._chains):
                raise

    def _save_unfinished(self) -> None:
        if self.checkpoint:
            unfinished = copy.copy(self.model)
            vars(unfinished).pop("_fitted", None)
            save(unfinished, self.checkpoint)

    def _changes_since(self, earlier: Any) -> list[str]:
        changed = [name for name, now in self.digests.items() if earlier._digests.get(name) != now]
        # To name the scaling that "auto" chose changes nothing.
        if "scaling" in changed and self.model.scaling == earlier.plan_.scaling:
            changed.remove("scaling")
        # A format-1 file has floats for pandas' nullable integers and booleans.
        if "data" in changed and self.labels is not None and self.model.classes_.dtype.kind in "ib":
            classes = [str(float(label)) for label in self.model.classes_]
            if earlier._digests["data"] == digest((self.X, self.labels, classes)):
                changed.remove("data")
        return changed

    def _take_own_chains(self) -> None:
        model = self.model
        if not model._chains:
            raise ValueError(
                f"This model was saved without its chains, so it cannot go on. {COLD_START}"
            )
        if "data" in (changed := self._changes_since(model)):
            raise ValueError(
                "warm_start=True continues a chain on the data that it began with, but X or y "
                f"has changed. {COLD_START}"
            )
        if changed:
            raise ValueError(
                f"warm_start=True continues a chain, so {' and '.join(changed)} cannot change. "
                f"{COLD_START}"
            )
        self.plan, self.chains, self.digests = model.plan_, model._chains, model._digests
        self.last_sweep += _furthest(self.chains)

    def _take_checkpoint(self, path: Path, steering: tuple[str, ...]) -> None:
        """Go on from the checkpoint's chains, if they are this run's and further on."""
        model, saved = self.model, load(path)
        if type(saved) is not type(model) or not getattr(saved, "_chains", None):
            kind = type(model).__name__
            raise ValueError(f"{path} is not a checkpoint of a {kind}. {OTHER_CHECKPOINT}")
        sweep, changed = _furthest(saved._chains), self._changes_since(saved)
        seed_is_given = self.is_warm or isinstance(model.random_state, Integral)
        changed += ["random_state"] * (seed_is_given and saved._chains[0].noise.seed != self.seed)
        if is_ahead := sweep > _furthest(self.chains):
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
            self.plan, self.chains = saved.plan_, saved._chains


def announce(model: Any) -> None:
    """Show a verbose model's plan, before the wait begins."""
    if model.verbose:
        print(model.plan_, file=sys.stderr, flush=True)


def _checkpoint_path(model: Any) -> Path | None:
    check_not_negative("checkpoint_every", model.checkpoint_every)
    if model.checkpoint is None:
        return None
    if not isinstance(model.checkpoint, str | PathLike):
        raise ValueError(f"checkpoint must be a file's path or None; got {model.checkpoint!r}.")
    check_writable(Path(model.checkpoint))
    return Path(model.checkpoint)


def _furthest(chains: list[Any]) -> int:
    return max((chain.n_sweeps for chain in chains), default=0)
