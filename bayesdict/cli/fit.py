"""``bayesdict fit``: fit a model to a file and save it, with checkpoints on the way."""

import argparse
import json
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bayesdict.cli.data import MANY, add_data, read, rows_of
from bayesdict.cli.models import add_model, build, fit_model, model_class
from bayesdict.cli.options import add_command, add_json, output_file, refuse_to_overwrite, tell
from bayesdict.cli.stopping import ending_promptly

if TYPE_CHECKING:
    from bayesdict.io import Dataset


def add_parser(commands: Any) -> None:
    """Declare the subcommand."""
    parser = add_command(commands, "fit", "fit a classifier to a data file, and save it", run)
    parser.usage = "%(prog)s DATA -o MODEL [options]"
    parser.epilog = (
        "A sampler keeps MODEL.checkpoint up to date while it runs. If it is stopped or killed, "
        "the same command goes on from there, and ends with the same model."
    )
    add_data(parser)
    parser.add_argument(
        "-o", "--output", type=output_file, required=True, metavar="MODEL", help="the file to write"
    )
    parser.add_argument(
        "--compact", action="store_true", help="write a smaller file, without the chains"
    )
    parser.add_argument(
        "--describe",
        **MANY,
        help="keep these columns out of a mixture, and summarise them in each of its clusters",
    )
    parser.add_argument(
        "--groups", metavar="COLUMN", help="in tuning, keep rows together that share this"
    )
    add_model(parser)
    add_json(parser)


@ending_promptly(saves_sweeps=True)
def run(arguments: argparse.Namespace) -> None:
    """Fit, save, and describe the model."""
    from bayesdict.core.files import check_writable, reserved

    output = arguments.output
    checkpoint = output.with_name(f"{output.name}.checkpoint")
    for path in output, checkpoint:
        refuse_to_overwrite(path, arguments.data)
    check_writable(output)
    if arguments.describe and not hasattr(model_class(arguments.model), "predict_cluster"):
        raise ValueError("--describe needs a model with clusters, such as --model m2dpm.")
    with reserved(output):
        left_out = [*arguments.exclude, *arguments.describe]
        dataset = read(arguments, exclude=left_out, groups=arguments.groups)
        model = build([arguments.model], arguments, dataset)[arguments.model]
        side_columns = _side_columns(arguments.describe, dataset.others)
        _fit_and_save(model, dataset, checkpoint, arguments)
    _report(model, arguments, dataset.summary, side_columns)


def _fit_and_save(
    model: Any, dataset: "Dataset", checkpoint: Path, arguments: argparse.Namespace
) -> None:
    from bayesdict import save

    model.set_params(verbose=True)
    if is_sampler := "checkpoint" in model.get_params():
        model.checkpoint = checkpoint
        if checkpoint.exists():
            tell(f"Going on from {checkpoint}.")
    try:
        fit_model(model, rows_of(dataset, dataset.feature_names), dataset.y, dataset.groups)
    except KeyboardInterrupt:
        if checkpoint.exists():
            tell(f"The run so far is in {checkpoint}. The same command goes on from it.")
        raise
    model.set_params(scaling=model.plan_.scaling, verbose=False)
    model.set_params(**({"checkpoint": None} if is_sampler else {}))
    save(model, arguments.output, resumable=not arguments.compact)
    if is_sampler:
        try:
            checkpoint.unlink(missing_ok=True)
        except OSError as error:
            tell(f"{checkpoint} is no longer needed, but cannot be deleted: {error.strerror}")


def _side_columns(keys: list[str], others: dict[str, Any]) -> dict[str, Any]:
    from bayesdict.io.names import Directory

    names = list(others)
    places = Directory("column", names).find_all("--describe", keys)
    return {names[place]: others[names[place]] for place in places}


def _report(model: Any, arguments: argparse.Namespace, read: str, side_columns: dict) -> None:
    from sklearn.exceptions import ConvergenceWarning

    from bayesdict.diagnostics import diagnose
    from bayesdict.io.messages import counted
    from bayesdict.isvm import summarise_clusters

    parts = "atoms" if hasattr(model, "n_atoms_") else "clusters"
    n_parts = int(getattr(model, f"n_{parts}_"))
    facts = {"model": arguments.model, "output": str(arguments.output), "read": read}
    facts |= {"classes": model.classes_.tolist(), "scaling": model.scaling, parts: n_parts}
    facts["plan"] = model.plan_.as_dict()
    size = counted(n_parts, parts.removesuffix("s"))
    lines = [f"Saved {arguments.model}, with {size} in use, to {arguments.output}"]
    if hasattr(model, "trace_"):
        diagnosis = diagnose(model)
        wanted = diagnosis.sweeps_wanted
        facts |= {"mixed": diagnosis.mixed, "verdict": diagnosis.verdict, "sweeps_wanted": wanted}
        lines.append(str(diagnosis))
        if wanted:
            lines.append(f"To run longer, repeat this command with --sweeps {wanted}.")
        if side_columns and not diagnosis.mixed:
            lines.append("Until the chains mix, another run may find other clusters than these:")
    if side_columns:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # Said above.
            table = summarise_clusters(model, side_columns)
        facts["described"] = json.loads(table.reset_index().to_json(orient="records"))
        lines.append(table.to_string(float_format="{:.4g}".format))
    print(json.dumps(facts, indent=1) if arguments.json else "\n".join(lines))
