"""Fits with gaps, and stopping."""

import argparse
import os
import pty
import select
import signal
import subprocess
import sys
import tempfile
import termios
import time
from functools import partial
from pathlib import Path

import numpy as np
from protocols import print_row
from timing import compare

from bayesdict import JBDCClassifier

BAYESDICT = [sys.executable, "-m", "bayesdict"]
# A program of a user's, in which nothing ends the process before its threads have stopped.
PROGRAM = """import sys, numpy, bayesdict
rows = numpy.load(sys.argv[1])
kind, settings = getattr(bayesdict, sys.argv[2]), dict(each.split("=") for each in sys.argv[3:])
settings |= dict(n_sweeps=1, n_chains=2, n_jobs=2, n_threads=2, verbose=True)
model = kind(**{name: settings[name] for name in settings.keys() & kind().get_params()})
model.fit(rows["X"], rows["y"])
"""
# Each run is stopped when its progress has shown the words, or so many seconds later.
IN_FACTORISATIONS = "planning+4", "preparing folds+2", "preparing folds+5"
STOPS = {
    "commands": {
        "fit tall.npz -o model --sweeps 1": ("choosing scaling", "starting", "moments", "tuning"),
        "fit wide.npz -o model --model beta-process": IN_FACTORISATIONS,
        "evaluate rivals.npz --sweeps 1 --set n_atoms=10": ("control", "SVM", "random forest"),
        "evaluate tall.npz": ("sampling",),
    },
    "Python": {
        "tall.npz JBDCClassifier": ("starting", "moments", "tuning"),
        "tall.npz JBDCClassifier rule=refit": ("tuning",),
        "gaps.npz JBDCClassifier": ("starting", "tuning"),
        "tall.npz BetaProcessClassifier": ("preparing folds", "short chains", "taking moments"),
        "gaps.npz BetaProcessClassifier": ("short chains",),
        "tall.npz BetaProcessDictionary": ("warming up",),
    },
    "Python, mixtures": {
        f"{rows}.npz {kind}Classifier": moments
        for rows in ("rivals", "few")
        for kind, moments in (
            ("GibbsISVM", ("warming up",)),
            ("M2DPM", ("from one cluster", "starts")),
            ("VariationalISVM", ("k-means", "starts")),
        )
    },
    "Python, in a sweep": {"tall.npz JBDCClassifier": ("sampling",)},
    "Python, 3000 × 3000": {"wide.npz BetaProcessClassifier": IN_FACTORISATIONS},
}
SHAPES = {
    "tall": (8000, 500),
    "wide": (3000, 3000),
    "rivals": (8000, 60),
    "gaps": (1000, 300),
    "few": (300, 10_000),
}


def labelled_rows(n_rows: int, n_columns: int, n_classes: int = 10) -> tuple[np.ndarray, ...]:
    """Classes that share 20 factors, the same with 20% of the cells missing, and the labels."""
    rng, y = np.random.default_rng(0), np.arange(n_rows) % n_classes
    factors = rng.normal(size=(n_rows, 20)) @ rng.normal(size=(20, n_columns))
    X = rng.normal(0.3 * (rng.normal(size=(n_classes, n_columns))[y] + factors))
    return X, np.where(rng.random(X.shape) < 0.2, np.nan, X), y


def gaps(_: argparse.Namespace) -> None:
    """A short fit with gaps against one without. With gaps it runs eight chains, and not one."""
    fit = JBDCClassifier(n_sweeps=4, n_threads=1, random_state=0).fit
    for n_classes in 2, 10:
        X, gappy, y = labelled_rows(1000, 300, n_classes)
        name = f"4 sweeps, 1000 × 300, {n_classes} classes: 20% gaps / none"
        compare(name, "≤ 5", partial(fit, gappy, y), partial(fit, X, y), rounds=3)


def stopping(_: argparse.Namespace) -> None:
    """The longest wait after Ctrl-C, and the longest silence once a stage has begun."""
    with tempfile.TemporaryDirectory() as folder:
        for name, shape in SHAPES.items():
            X, gappy, y = labelled_rows(*shape)
            np.savez(Path(folder, name), X=gappy if name == "gaps" else X, y=y)
        for kind, runs in STOPS.items():
            start = BAYESDICT if kind == "commands" else [sys.executable, "-c", PROGRAM]
            found = [
                _stop(start + line.split(), moment, folder)
                for line, moments in runs.items()
                for moment in moments
            ]
            for name, worst in zip(("wait after Ctrl-C", "silence"), np.max(found, 0), strict=True):
                name = f"{kind}, {len(found)} moments: longest {name} / 1 s"
                print_row(name, f"{worst:.2f}", "≤ 2", f"{1e3 * worst:.0f}")


def _stop(command: list[str], moment: str, folder: str) -> tuple[float, float]:
    """The seconds from Ctrl-C to the end of the process, and the most between two drawings."""
    words, _, pause = moment.partition("+")
    Path(folder, "model.checkpoint").unlink(missing_ok=True)
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 200))
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # A background job ignores it.
    with subprocess.Popen(command, cwd=folder, stderr=terminal, preexec_fn=heed) as child:
        text, drawings, due = b"", [], np.inf
        while time.perf_counter() < due:
            if child.poll() is not None:
                raise RuntimeError(f"{command} never showed {words!r}: {text[-500:]!r}")
            if select.select([screen], [], [], 0.01)[0]:
                text += os.read(screen, 2**16)
                drawings += [time.perf_counter()] * (b"[00:" in text)
            if words.encode() in text:
                due = min(due, time.perf_counter() + float(pause or 0.1))
        began = time.perf_counter()
        child.send_signal(signal.SIGINT)
        while child.poll() is None:
            if select.select([screen], [], [], 0.01)[0]:
                os.read(screen, 2**16)
        wait = time.perf_counter() - began
    os.close(screen)
    os.close(terminal)
    if child.returncode not in (130, -signal.SIGINT):
        raise RuntimeError(f"{command} ended with {child.returncode} after {words!r}.")
    return wait, np.diff(drawings).max(initial=0)


PARTS = {"gaps": gaps, "stopping": stopping}
