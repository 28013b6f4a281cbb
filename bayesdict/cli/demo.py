"""``bayesdict demo``: fit a model to bundled data, print its accuracy and save a picture."""

import argparse
from importlib import import_module
from pathlib import Path
from typing import Any

from bayesdict.cli.options import add_command, add_seed, picture_file

DEMOS = {
    "jbdc": "bayesdict.cli.demo_jbdc",
    "gibbs-isvm": "bayesdict.cli.demo_mixture",
    "m2dpm": "bayesdict.cli.demo_mixture",
}


def add_parser(commands: Any) -> None:
    """Declare the subcommand."""
    summary = "fit a model to bundled data, print its accuracy and save a picture"
    parser = add_command(commands, "demo", summary, run)
    parser.add_argument("--model", choices=DEMOS, default="jbdc", help="the model (default: jbdc)")
    parser.add_argument(
        "-o",
        "--output",
        type=picture_file,
        metavar="PICTURE",
        help="where to save the picture (default: bayesdict-MODEL.png)",
    )
    add_seed(parser)


def run(arguments: argparse.Namespace) -> None:
    """Run the demo of the chosen model."""
    demo = import_module(DEMOS[arguments.model])
    title, accuracies, figure = demo.run(arguments.model, arguments.seed)
    print(f"{title}\n")
    width = max(map(len, accuracies))
    for name, accuracy in accuracies.items():
        print(f"  {name:<{width}}  {100 * accuracy:5.1f}%")
    path = arguments.output or Path(f"bayesdict-{arguments.model}.png")
    figure.savefig(path, dpi=110)
    print(f"\nSaved the picture to {path}")
