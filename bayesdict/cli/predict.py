"""``bayesdict predict``: a saved model's labels and probabilities for a file's rows."""

import argparse
import json
import sys
from pathlib import Path
from typing import Any

from bayesdict.cli.data import add_data, read, rows_of
from bayesdict.cli.models import refuse_gaps
from bayesdict.cli.options import add_command, add_json, output_file, refuse_to_overwrite, tell
from bayesdict.cli.spreadsheet import Row, csv_text, write_csv


def add_parser(commands: Any) -> None:
    """Declare the subcommand."""
    parser = add_command(commands, "predict", "classify the rows of a data file, as CSV", run)
    parser.usage = "%(prog)s MODEL DATA [options]"
    parser.epilog = "Columns are matched by name. With --label, it also reports the accuracy."
    parser.add_argument("saved", type=Path, metavar="MODEL", help="a file from bayesdict fit")
    add_data(parser)
    parser.add_argument(
        "-o", "--output", type=output_file, metavar="FILE", help="default: standard output"
    )
    add_json(parser)


def run(arguments: argparse.Namespace) -> None:
    """Write one row of results for each row of the data."""
    from bayesdict import load

    refuse_to_overwrite(arguments.output, arguments.data, arguments.saved)
    model = load(arguments.saved)
    if not hasattr(model, "predict_proba"):
        raise ValueError(f"{arguments.saved} holds a {type(model).__name__}, not a classifier.")
    if not hasattr(model, "_fitted"):
        raise ValueError(f"{arguments.saved} holds an unfinished run. Fit again to finish it.")
    dataset = read(arguments, label=arguments.label or False, like=model)
    refuse_gaps(model, dataset)
    probabilities = model.predict_proba(rows_of(dataset, getattr(model, "feature_names_in_", None)))
    labels = model.classes_[probabilities.argmax(axis=1)].tolist()
    if dataset.y is not None:
        _tell_accuracy(labels, dataset.y.tolist(), model.classes_.tolist())
    ids = range(1, len(labels) + 1) if dataset.ids is None else dataset.ids.tolist()
    if arguments.json:
        results = {"classes": model.classes_.tolist(), "ids": list(ids), "labels": labels}
        _write_json(arguments.output, results | {"probabilities": probabilities.tolist()})
    else:
        id_name = "row" if dataset.ids is None else dataset.id_name or "id"
        rows: list[Row] = [[id_name, "prediction", *(f"p({label})" for label in model.classes_)]]
        for name, label, chances in zip(ids, labels, probabilities, strict=True):
            rows.append([name, label, *(float(f"{chance:.6g}") for chance in chances)])
        if arguments.output:
            write_csv(arguments.output, rows)
        else:
            sys.stdout.write(csv_text(rows))
    if arguments.output:
        tell(f"Wrote {len(labels):,} predictions to {arguments.output}")


def _write_json(path: Path | None, results: dict[str, Any]) -> None:
    from bayesdict.core.files import atomic_write

    text = json.dumps(results)
    if path is None:
        print(text)
        return
    with atomic_write(path) as file:
        file.write(f"{text}\n".encode())


def _tell_accuracy(predicted: list[Any], true: list[Any], classes: list[Any]) -> None:
    from bayesdict.io.messages import listed, quoted

    pairs = [(_text(a), _text(b)) for a, b in zip(predicted, true, strict=True) if b != ""]
    n_right = sum(ours == theirs for ours, theirs in pairs)
    tell(f"Accuracy: {n_right / len(pairs):.1%} ({n_right:,} of {len(pairs):,} labelled rows)")
    if new := {theirs for _, theirs in pairs} - set(map(_text, classes)):
        tell(f"The model has never seen the classes {listed(map(quoted, sorted(new)))}.")


def _text(label: Any) -> str:
    """A model fitted in Python may have 1.0 for the class that a file calls 1."""
    return str(label).removesuffix(".0")
