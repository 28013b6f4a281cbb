"""The ``bayesdict`` command. Each subcommand imports its heavy libraries only when it runs."""

import argparse
import io
import os
import sys
import warnings
from collections.abc import Sequence
from functools import cache
from importlib.metadata import version
from typing import Any

from bayesdict.cli import check, demo, evaluate, fit, predict, restore, vectors, verify
from bayesdict.cli.options import tell
from bayesdict.cli.stopping import INTERRUPTED

COMMANDS = (demo, evaluate, fit, predict, restore, verify, check, vectors)
FAILED, PIPE_CLOSED = 2, 141


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any) -> None:
        from bayesdict.core.build import is_compiled

        build = "compiled" if is_compiled() else "pure Python, and slow: built with no C compiler"
        print(f"bayesdict {version('bayesdict')} ({build})")
        parser.exit()


def main(argv: Sequence[str] | None = None) -> int:
    """Run one subcommand, and return its exit code."""
    parser = argparse.ArgumentParser(
        prog="bayesdict",
        description="Bayesian classifiers with tested Gibbs samplers.",
        epilog="Exit codes: 0 done, 1 a check failed, 2 a mistake in the input, 130 interrupted.",
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and build")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for command in COMMANDS:
        command.add_parser(commands)
    _never_fail_to_encode()
    arguments = parser.parse_args(argv)
    try:
        with warnings.catch_warnings():
            tell_once = cache(tell)
            warnings.showwarning = lambda text, *_, **__: tell_once(f"bayesdict: warning: {text}")
            code = arguments.run(arguments) or 0
        sys.stdout.flush()
        return code
    except BrokenPipeError:  # As when the output goes to head.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return PIPE_CLOSED
    except (ValueError, OSError, MemoryError, ImportError) as error:
        tell(f"bayesdict: error: {_cause(error)}")
        return FAILED
    except KeyboardInterrupt:
        tell("bayesdict: interrupted")
        return INTERRUPTED


def _never_fail_to_encode() -> None:
    """A label may be in any script. Pipes get UTF-8, and a terminal that lacks a letter escapes."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        encoding = None if sys.stdout.isatty() else "utf-8"
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")


def _cause(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return str(error) or type(error).__name__
