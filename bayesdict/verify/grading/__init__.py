"""Grade someone's own conditionals against the reference, and say what probably went wrong.

``functions`` grades one function: it calls it on ``trials``, reads its ``answers`` (which may be
``foreign`` distributions), and looks for ``hints`` and for ``borrowing``. ``sweeps`` grades a whole
sweep, and ``keys`` a lecturer's own problem. ``exports`` unpacks a class's zip.
``finding`` tells which files make a submission, ``sources`` reads them, ``loading`` and
``notebooks`` run them, and ``isolation`` gives each submission a process of its own.
"""

import os
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import partial
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from bayesdict.core.checks import check_choice
from bayesdict.verify.catalogue import MODELS
from bayesdict.verify.grading.answers import outputs_of, same, same_output
from bayesdict.verify.grading.borrowing import expose_compiled_twins
from bayesdict.verify.grading.finding import SWEEP, Submission, submission_at
from bayesdict.verify.grading.functions import grade_scope, unwritten
from bayesdict.verify.grading.isolation import APART, Lost, run_apart
from bayesdict.verify.grading.keys import key_at
from bayesdict.verify.grading.loading import load
from bayesdict.verify.grading.trials import trials_for
from bayesdict.verify.result import Result

__all__ = ["grade_file", "grade_submissions", "outputs_of", "same", "same_output"]
SECONDS_ALLOWED = 10


def grade_file(path: str | Path, seed: int = 0, model: str | None = None) -> list[Result]:
    """Run a Python file or a notebook, and grade each function that has a documented name.

    It runs in a process of its own, but with your permissions, as any script does. An exception in
    it, a wrong shape or an endless loop is a failed result. A failure's evidence holds the smallest
    failing ``input``, the ``expected`` and ``got`` outputs, and a ``hint`` if the mistake is a
    classic.

    Parameters
    ----------
    path : str or Path
        A .py or .ipynb file, or a folder with one person's files.
    seed : int
        Chooses the inputs.
    model : {"jbdc", "gibbs-isvm"}, optional
        Whose ``sweep`` it holds. By default, that of the conditionals beside it, or else JBDC.
    """
    if model is not None:
        check_choice("model", model, MODELS)
    (results,) = grade_submissions([submission_at(os.fspath(path))], seed, model=model)
    return results


def grade_submissions(
    submissions: Sequence[Submission],
    seed: int = 0,
    required: Sequence[str] = (),
    refuse_reference: bool = False,
    seconds: float | None = None,
    model: str | None = None,
    key: Path | None = None,
) -> Iterator[list[Result]]:
    """The results of each submission in turn. If functions are required, only they are graded."""
    if APART in os.environ:  # A submission that grades itself would never end.
        for each in submissions:
            yield [Result(each.name, "skipped", "it is being graded already")]
        return
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        outcomes = run_apart(
            partial(_grade, scratch, seed, required, refuse_reference, model, key),
            submissions,
            seconds or SECONDS_ALLOWED,
            prepare=partial(_prepare, submissions, seed, required, key),
            quiet=len(submissions) > 1,
        )
        with closing(outcomes):
            for each, outcome in zip(submissions, outcomes, strict=True):
                if isinstance(outcome, Lost):
                    outcome = [Result(each.name, "fail", str(outcome)), *map(unwritten, required)]
                yield outcome


def _prepare(
    submissions: Sequence[Submission], seed: int, required: Sequence[str], key: Path | None
) -> None:
    """Do once what each submission's process would otherwise do again."""
    if key:
        key_at(key, seed)
    elif len(submissions) > 1:
        for name in {*required} or {name for each in submissions for name in each.defined}:
            if name != SWEEP:
                trials_for(name, seed)
    if len(submissions) > 1:
        for module in "IPython", "matplotlib.pyplot":
            import_module(module)


def _grade(
    scratch: str,
    seed: int,
    required: Sequence[str],
    refuse_reference: bool,
    model: str | None,
    key: Path | None,
    submission: Submission,
) -> list[Result]:
    if refuse_reference:
        expose_compiled_twins()
    own_problem = key_at(key, seed) if key else None
    scope, mishaps = load(submission, Path(mkdtemp(dir=scratch)))
    if own_problem:
        return mishaps + own_problem.grade(scope, required)
    results = mishaps + grade_scope(scope, seed, required, refuse_reference, model)
    if all(result.status == "skipped" for result in results):
        summary = "it implements none of the documented functions; --template lists them"
        results.append(Result(submission.name, "fail", summary))
    return results
