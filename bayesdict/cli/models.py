"""The options that choose a model, and the building of it."""

import argparse
import ast
from typing import TYPE_CHECKING, Any

from bayesdict import registry
from bayesdict.cli.options import add_seed, whole_number

if TYPE_CHECKING:
    from bayesdict.io import Dataset

SHORTCUTS = {
    "sweeps": ("n_sweeps", 1, "Gibbs sweeps for each chain"),
    "atoms": ("n_atoms", 2, "JBDC's number of atoms, or beta-process's for each class"),
    "chains": ("n_chains", 1, "independent chains"),
    "jobs": ("n_jobs", 1, "chains or starts to run at once"),
}
# The commands set these themselves.
RESERVED = ("checkpoint", "random_state", "scaling", "verbose", "warm_start")


def add_model(parser: argparse.ArgumentParser) -> None:
    """Add ``--model`` and its settings."""
    group = parser.add_argument_group("the model")
    group.add_argument("--model", choices=registry.COMMANDS, default="jbdc", help="default: jbdc")
    group.add_argument(
        "--scaling",
        choices=("columns", "rows", "common", "none"),
        help="standardise the columns, bring the rows to unit length (the dictionaries), scale all "
        "columns alike (the mixtures), or none of these; default: chosen from the data",
    )
    for flag, (name, least, meaning) in SHORTCUTS.items():
        group.add_argument(
            f"--{flag}", dest=name, type=whole_number(least), metavar="N", help=meaning
        )
    group.add_argument(
        "--set",
        dest="settings",
        type=_setting,
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="any other parameter of the estimator, such as scheme=collapsed; may be repeated",
    )
    add_seed(parser)


def _setting(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"must look like NAME=VALUE, not {text!r}")
    try:
        return name, ast.literal_eval({"true": "True", "false": "False"}.get(value, value))
    except (ValueError, SyntaxError, TypeError, RecursionError):
        return name, value


def model_class(arguments: argparse.Namespace) -> Any:
    """The class that ``--model`` names."""
    return registry.estimator_class(registry.COMMANDS[arguments.model])


def build(arguments: argparse.Namespace, dataset: "Dataset") -> Any:
    """The estimator that the options ask for."""
    model = model_class(arguments)(random_state=arguments.seed)
    settings = _settings(arguments, [name for name in model.get_params() if name not in RESERVED])
    refuse_gaps(model, dataset)
    if len(classes := set(dataset.y.tolist() if dataset.y is not None else ())) == 1:
        raise ValueError(f"The label holds one class only ({classes.pop()!r}). See --label.")
    if arguments.scaling == ("rows" if hasattr(model, "predict_cluster") else "common"):
        raise ValueError(
            f"--scaling {arguments.scaling} does not apply to --model {arguments.model}."
        )
    return model.set_params(scaling=arguments.scaling or model.scaling, **settings)


def fit_model(model: Any, X: Any, y: Any, groups: Any) -> None:
    """Fit, and pass the groups to a model that holds rows out to make its choices."""
    from sklearn.utils.validation import has_fit_parameter

    if has_fit_parameter(model, "groups"):
        model.fit(X, y, groups=groups)
    else:
        model.fit(X, y)


def _settings(arguments: argparse.Namespace, known: list[str]) -> dict[str, Any]:
    settings = dict(arguments.settings)
    if unknown := settings.keys() - known:
        raise ValueError(
            f"--set cannot set {min(unknown)}. For {arguments.model} it takes {', '.join(known)}."
        )
    for flag, (name, _, _) in SHORTCUTS.items():
        if (value := getattr(arguments, name)) is not None:
            if f"{name}_per_class" in known:
                name += "_per_class"
            if name not in known:
                raise ValueError(f"--{flag} does not apply to --model {arguments.model}.")
            settings[name] = value
    return settings


def refuse_gaps(model: Any, dataset: "Dataset") -> None:
    """Name the way out, if the data have gaps that this model cannot take."""
    import numpy as np

    from bayesdict.io.messages import listed, quoted

    gappy = np.flatnonzero(np.isnan(dataset.X).any(axis=0))
    if gappy.size and not model.__sklearn_tags__().input_tags.allow_nan:
        names = dataset.feature_names
        where = listed(quoted(names[j]) if names else f"feature {j + 1}" for j in gappy)
        raise ValueError(
            f"Values are missing in {where}, and only --model jbdc and beta-process take missing "
            "values. Fill them in, or fit without those columns (--exclude)."
        )
