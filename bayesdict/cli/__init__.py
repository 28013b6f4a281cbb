"""The ``bayesdict`` command. Each subcommand imports its heavy libraries only when it runs."""

import argparse
import os
import sys
import warnings
from collections.abc import Sequence
from importlib.metadata import version

from bayesdict.cli import check, demo, evaluate, fit, predict, restore, vectors, verify
from bayesdict.cli.options import tell

COMMANDS = (demo, evaluate, fit, predict, restore, verify, check, vectors)
FAILED, INTERRUPTED, PIPE_CLOSED = 2, 130, 141


def main(argv: Sequence[str] | None = None) -> int:
    """Run one subcommand, and return its exit code."""
    parser = argparse.ArgumentParser(
        prog="bayesdict", description="Bayesian classifiers with tested Gibbs samplers.",
        epilog="Exit codes: 0 done, 1 a check failed, 2 a mistake in the input, 130 interrupted.",
    )
    parser.add_argument("--version", action="version", version=f"bayesdict {version('bayesdict')}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for command in COMMANDS:
        command.add_parser(commands)
    arguments = parser.parse_args(argv)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: tell(f"bayesdict: warning: {message}")
            code = arguments.run(arguments) or 0
        sys.stdout.flush()
        return code
    except BrokenPipeError:  # As when the output goes to head.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return PIPE_CLOSED
    except (ValueError, OSError, MemoryError, ImportError) as error:
        named = isinstance(error, OSError) and error.filename and f"{error.filename}: {error.strerror}"
        tell(f"bayesdict: error: {named or error}")
        return FAILED
    except KeyboardInterrupt:
        tell("bayesdict: interrupted")
        return INTERRUPTED
