"""The ``bayesdict`` command. Each subcommand imports its heavy libraries only when it runs."""

import argparse
import sys
from collections.abc import Sequence
from importlib.metadata import version

from bayesdict.cli import check, demo, vectors, verify

COMMANDS = (demo, verify, check, vectors)
FAILED, INTERRUPTED = 2, 130


def main(argv: Sequence[str] | None = None) -> int:
    """Run one subcommand, and return its exit code."""
    parser = argparse.ArgumentParser(
        prog="bayesdict", description="Bayesian classifiers with tested Gibbs samplers."
    )
    parser.add_argument("--version", action="version", version=f"bayesdict {version('bayesdict')}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for command in COMMANDS:
        command.add_parser(commands)
    arguments = parser.parse_args(argv)
    try:
        return arguments.run(arguments) or 0
    except (ValueError, OSError, MemoryError) as error:
        print(f"bayesdict: error: {error}", file=sys.stderr)
        return FAILED
    except KeyboardInterrupt:
        print("bayesdict: interrupted", file=sys.stderr)
        return INTERRUPTED
