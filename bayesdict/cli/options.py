"""Options that several subcommands share."""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any


def add_command(commands: Any, name: str, summary: str, run: Callable) -> argparse.ArgumentParser:
    """Add a subcommand that calls ``run`` with the parsed arguments."""
    parser = commands.add_parser(
        name, help=summary, description=summary[0].upper() + summary[1:] + "."
    )
    parser.set_defaults(run=run)
    return parser


def tell(message: str) -> None:
    """Print a line of progress, on stderr so that the results stay clean."""
    print(message, file=sys.stderr, flush=True)


def whole_number(least: int) -> Callable[[str], int]:
    """The type of a count."""

    def parse(text: str) -> int:
        if not text.isdecimal() or int(text) < least:
            raise argparse.ArgumentTypeError(
                f"must be an integer of at least {least}, not {text!r}"
            )
        return int(text)

    return parse


def refuse_to_overwrite(output: Path | None, *inputs: Path | None) -> None:
    """Raise ValueError if the output is one of the inputs, under any name."""
    for path in inputs:
        if output and path and output.is_file() and path.exists() and output.samefile(path):
            raise ValueError(f"The output would overwrite the input {path}; choose another name.")


def add_json(parser: argparse.ArgumentParser) -> None:
    """Add ``--json``."""
    parser.add_argument("--json", action="store_true", help="print the results as JSON")


def seed(text: str) -> int:
    """The type of ``--seed``."""
    if not text.isdecimal() or int(text) >= 2**32:
        raise argparse.ArgumentTypeError(f"must be an integer from 0 to 2**32 - 1, not {text!r}")
    return int(text)


def add_seed(parser: argparse.ArgumentParser) -> None:
    """Add ``--seed``."""
    parser.add_argument("--seed", type=seed, default=0, metavar="N", help="the seed (default: 0)")


def output_file(text: str) -> Path:
    """The type of an output path, refused now and not after a long run."""
    path = Path(text)
    if path.is_dir():
        raise argparse.ArgumentTypeError(f"{path} is a folder; give a file name")
    if not path.parent.is_dir():
        raise argparse.ArgumentTypeError(f"the folder {path.parent} does not exist")
    return path


def picture_file(text: str) -> Path:
    """The type of a picture's path."""
    if Path(text).suffix.lower() not in (".png", ".pdf", ".svg", ".jpg", ".jpeg"):
        raise argparse.ArgumentTypeError(f"{text} must end in .png, .pdf, .svg or .jpg")
    return output_file(text)
