"""``bayesdict evaluate``: cross-validate a model on a file, beside scikit-learn's baselines."""

import argparse
import json
import statistics
import warnings
from pathlib import Path
from typing import Any

from bayesdict.cli.data import add_data, read
from bayesdict.cli.models import add_model, build
from bayesdict.cli.options import (
    add_command,
    add_json,
    picture_file,
    refuse_to_overwrite,
    tell,
    whole_number,
)
from bayesdict.cli.stopping import ending_promptly


def add_parser(commands: Any) -> None:
    """Declare the subcommand."""
    summary = "measure a classifier on a data file, beside standard baselines"
    parser = add_command(commands, "evaluate", summary, run)
    parser.usage = "%(prog)s DATA [options]"
    add_data(parser)
    group = parser.add_argument_group("the splits", "The default is 5 stratified folds.")
    group.add_argument(
        "--folds", type=whole_number(2), default=5, metavar="K", help="the number of splits"
    )
    either = group.add_mutually_exclusive_group()
    either.add_argument(
        "--per-class",
        type=whole_number(1),
        metavar="N",
        help="in each split, train on N random rows of each class and test on the rest",
    )
    either.add_argument(
        "--groups", metavar="COLUMN", help="keep rows together that share this, such as a patient"
    )
    parser.add_argument(
        "-o",
        "--output",
        type=picture_file,
        default=Path("bayesdict-confusion.png"),
        metavar="PICTURE",
        help="where to draw the confusion matrix (default: %(default)s)",
    )
    add_model(parser)
    add_json(parser)


@ending_promptly(saves_sweeps=False)
def run(arguments: argparse.Namespace) -> None:
    """Print the table and what was run, and save the picture."""
    from bayesdict.cli.comparison import compare
    from bayesdict.cli.splits import split
    from bayesdict.cli.statement import in_words, statement
    from bayesdict.core.files import check_writable

    refuse_to_overwrite(arguments.output, arguments.data)
    check_writable(arguments.output)
    dataset = read(arguments, groups=arguments.groups)
    model = build(arguments, dataset)
    protocol, splits = split(dataset, arguments.folds, arguments.per_class, arguments.seed)
    scores, confusion, classes, fits = compare(
        arguments.model, model, dataset, splits, arguments.seed
    )
    plan, scalings = fits[0].plan, [fit.plan.scaling for fit in fits]
    facts = statement(arguments.model, model, fits)
    tell(f"Each split has its own plan. This is the first one's.\n{plan}")
    tell(f"The splits used {' and '.join(f'--scaling {s}' for s in dict.fromkeys(scalings))}.")
    if arguments.json:
        facts |= {"read": dataset.summary, "protocol": protocol}
        facts |= {"scaling": statistics.mode(scalings), "plan": plan.as_dict()}
        facts |= {"results": scores, "classes": classes, "confusion": confusion.tolist()}
        print(json.dumps(facts | {"picture": str(arguments.output)}, indent=1))
    else:
        _print_table(protocol, scores)
        print(f"\n{in_words(facts)}")
    _draw(confusion, classes, f"{arguments.model}, over all the splits", arguments.output)


def _draw(confusion: Any, classes: list[Any], title: str, path: Path) -> None:
    from matplotlib.figure import Figure

    from bayesdict.core.files import atomic_write
    from bayesdict.plots import plot_confusion

    figure = Figure(figsize=(6.5, 5.5), layout="constrained")
    plot_confusion(confusion, classes, figure.subplots()).set_title(title)
    # matplotlib warns once for every letter that its font lacks.
    with (
        warnings.catch_warnings(record=True, action="always") as caught,
        atomic_write(path) as file,
    ):
        figure.savefig(file, format=path.suffix[1:].lower(), dpi=120)
    tell(f"Saved the confusion matrix to {path}")
    if any("missing from" in str(warning.message) for warning in caught or ()):
        tell("Its font lacks some letters of the class names. --json gives the matrix in full.")


def _print_table(protocol: str, scores: dict[str, dict[str, Any]]) -> None:
    width = max(map(len, scores))
    print(f"{protocol}; mean ± standard deviation over the splits\n")
    print(f"  {'':<{width}}    accuracy %    balanced %       log loss   seconds")
    for name, score in scores.items():
        cells = [
            f"{100 * score[measure]:5.1f} ± {100 * score[f'{measure}_std']:4.1f}"
            for measure in ("accuracy", "balanced_accuracy")
        ]
        loss = score["log_loss"]
        cells.append("none" if loss is None else f"{loss:.3f} ± {score['log_loss_std']:.3f}")
        print(f"  {name:<{width}}  {cells[0]}  {cells[1]}{cells[2]:>15}{score['seconds']:10.2f}")
