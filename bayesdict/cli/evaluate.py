"""``bayesdict evaluate``: measure models on a data file, beside scikit-learn's baselines."""

import argparse
import json
import statistics
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bayesdict import registry
from bayesdict.cli.data import add_data, read
from bayesdict.cli.models import DEFAULT, add_model, build, refuse_gaps
from bayesdict.cli.options import (
    add_command,
    add_json,
    output_file,
    picture_file,
    refuse_to_overwrite,
    tell,
    whole_number,
)
from bayesdict.cli.stopping import ending_promptly

if TYPE_CHECKING:
    from bayesdict.cli.comparison import Comparison

N_FOLDS = 5


def add_parser(commands: Any) -> None:
    """Declare the subcommand."""
    summary = "measure classifiers on a data file, beside standard baselines"
    parser = add_command(commands, "evaluate", summary, run)
    parser.usage = "%(prog)s DATA [options]"
    add_data(parser).required = False  # --model may have swallowed it: see _sort_out_models.
    group = parser.add_argument_group("the splits", f"The default is {N_FOLDS} stratified folds.")
    group.add_argument("--folds", type=whole_number(2), metavar="K", help="the number of splits")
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
    group.add_argument(
        "--test", type=Path, metavar="FILE", help="train on all of DATA, and test on this file"
    )
    parser.add_argument(
        "--predictions",
        type=output_file,
        metavar="FILE",
        help="write each test row's fold, label and probabilities, for every classifier, as CSV",
    )
    parser.add_argument(
        "-o",
        "--output",
        type=picture_file,
        default=Path("bayesdict-confusion.png"),
        metavar="PICTURE",
        help="where to draw the confusion matrix (default: %(default)s)",
    )
    add_model(parser, several=True)
    add_json(parser)


@ending_promptly(saves_sweeps=False)
def run(arguments: argparse.Namespace) -> None:
    """Print the table and what was run, and save the predictions and the picture."""
    from bayesdict.cli.comparison import compare
    from bayesdict.cli.given_test import with_test_file
    from bayesdict.cli.scores import prediction_rows
    from bayesdict.cli.splits import split
    from bayesdict.cli.spreadsheet import write_csv

    names = _sort_out_models(arguments)
    if arguments.test and (arguments.folds or arguments.per_class):
        raise ValueError("--test gives the one split, so --folds and --per-class do not apply.")
    _check_outputs(arguments)
    dataset = read(arguments, groups=arguments.groups)
    models = build(names, arguments, dataset)
    if arguments.test:
        dataset, protocol, splits = with_test_file(dataset, arguments)
        for model in models.values():
            refuse_gaps(model, dataset)
    else:
        n_splits = arguments.folds or N_FOLDS
        protocol, splits = split(dataset, n_splits, arguments.per_class, arguments.seed)

    comparison = compare(models, dataset, splits, arguments.seed)
    _tell_plans(comparison)
    statements = {name: _statement(name, model, comparison) for name, model in models.items()}
    if arguments.json:
        facts = statements[names[0]] if len(names) == 1 else {"models": statements}
        facts |= {"read": dataset.summary, "protocol": protocol, "results": comparison.scores}
        facts |= {"classes": comparison.classes, "picture": str(arguments.output)}
        print(json.dumps(facts, indent=1))
    else:
        if len(splits) > 1:
            protocol += "; mean ± standard deviation over the splits"
        _print_report(protocol, comparison, statements)
    if arguments.predictions:
        rows = prediction_rows(comparison.trials, comparison.classes, dataset)
        write_csv(arguments.predictions, rows)
        tell(f"Wrote the predictions to {arguments.predictions}")
    _draw(
        comparison,
        "on the test file" if arguments.test else "over all the splits",
        arguments.output,
    )


def _sort_out_models(arguments: argparse.Namespace) -> list[str]:
    """The models' names. ``--model`` takes every word up to the next flag, so DATA may be one."""
    words = list(arguments.model)
    unknown = [word for word in words if word not in registry.COMMANDS]
    if arguments.data is None:
        if not unknown or len(words) == 1:
            raise ValueError("Give the data file, as in: bayesdict evaluate DATA --model jbdc")
        words.remove(unknown[-1])
        arguments.data = Path(unknown.pop())
    if unknown:
        raise ValueError(f"--model takes {', '.join(registry.COMMANDS)}; got {unknown[0]!r}.")
    return list(dict.fromkeys(words)) or [DEFAULT]


def _check_outputs(arguments: argparse.Namespace) -> None:
    """Refuse now, and not after a long run, a file that cannot or must not be written."""
    from bayesdict.core.files import check_writable

    for path in filter(None, [arguments.output, arguments.predictions]):
        refuse_to_overwrite(path, arguments.data, arguments.test)
        check_writable(path)
    if arguments.predictions and arguments.predictions.resolve() == arguments.output.resolve():
        raise ValueError(f"The predictions and the picture would both go to {arguments.output}.")


def _tell_plans(comparison: "Comparison") -> None:
    for name, fits in comparison.facts.items():
        if len(fits) == 1:
            tell(f"This is what {name} chose from the training rows.\n{fits[0].plan}")
            continue
        tell(f"Each split has its own plan for {name}. This is the first one's.\n{fits[0].plan}")
        flags = dict.fromkeys(f"--scaling {fit.plan.scaling}" for fit in fits)
        tell(f"The splits used {' and '.join(flags)}.")


def _statement(name: str, model: Any, comparison: "Comparison") -> dict[str, Any]:
    """All that ``--json`` says of one model, but for its scores."""
    from bayesdict.cli.statement import statement

    fits = comparison.facts[name]
    return statement(name, model, fits) | {
        "scaling": statistics.mode(fit.plan.scaling for fit in fits),
        "plan": fits[0].plan.as_dict(),
        "confusion": comparison.confusion(name).tolist(),
    }


def _print_report(protocol: str, comparison: "Comparison", statements: dict[str, Any]) -> None:
    from bayesdict.cli.scores import table
    from bayesdict.cli.statement import in_words

    print(protocol, table(comparison.scores), *map(in_words, statements.values()), sep="\n\n")


def _draw(comparison: "Comparison", where: str, path: Path) -> None:
    from matplotlib.figure import Figure

    from bayesdict.core.files import atomic_write
    from bayesdict.plots import plot_confusion

    n_models = len(comparison.facts)
    figure = Figure(figsize=(6.5 * n_models, 5.5), layout="constrained")
    for place, name in enumerate(comparison.facts, start=1):
        ax = figure.add_subplot(1, n_models, place)
        plot_confusion(comparison.confusion(name), comparison.classes, ax)
        ax.set_title(f"{name}, {where}")
    # matplotlib warns once for every letter that its font lacks.
    with (
        warnings.catch_warnings(record=True, action="always") as caught,
        atomic_write(path) as file,
    ):
        figure.savefig(file, format=path.suffix[1:].lower(), dpi=120)
    tell(f"Saved the confusion matrix to {path}")
    if any("missing from" in str(warning.message) for warning in caught or ()):
        tell("Its font lacks some letters of the class names. --json gives the matrix in full.")
