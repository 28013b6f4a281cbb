"""The options that choose a model, and the building of it."""

import argparse
import ast
from typing import TYPE_CHECKING, Any

from bayesdict import registry
from bayesdict.cli.options import add_seed, whole_number

if TYPE_CHECKING:
    from bayesdict.io import Dataset

DEFAULT = "jbdc"
SHORTCUTS = {
    "sweeps": ("n_sweeps", 1, "Gibbs sweeps for each chain"),
    "atoms": ("n_atoms", 2, "JBDC's number of atoms, or beta-process's for each class"),
    "chains": ("n_chains", 1, "independent chains"),
    "jobs": ("n_jobs", 1, "chains or starts to run at once"),
}
# The commands set these themselves.
RESERVED = ("checkpoint", "random_state", "scaling", "verbose", "warm_start")


def add_model(parser: argparse.ArgumentParser, several: bool = False) -> None:
    """Add ``--model`` and its settings."""
    group = parser.add_argument_group("the model")
    if several:
        choices = f"one or more of {', '.join(registry.COMMANDS)} (default: {DEFAULT})"
        group.add_argument(
            "--model", nargs="+", action="extend", default=[], metavar="NAME", help=choices
        )
        group.description = (
            "A setting goes to every model that takes it, and --set MODEL.NAME=VALUE to one."
        )
    else:
        group.add_argument(
            "--model", choices=registry.COMMANDS, default=DEFAULT, help="default: %(default)s"
        )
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


def model_class(name: str) -> Any:
    """The class that ``--model`` names."""
    return registry.estimator_class(registry.COMMANDS[name])


def build(names: list[str], arguments: argparse.Namespace, dataset: "Dataset") -> dict[str, Any]:
    """The estimators of these names. Each setting goes to all that take it, and one must."""
    models = {name: model_class(name)(random_state=arguments.seed) for name in names}
    for key, value in arguments.settings:
        if "." not in key:
            _set(models, key, value)
    _set_shortcuts(models, arguments)
    # A setting for one model comes last, so that it overrides those for all.
    for key, value in arguments.settings:
        name, dot, parameter = key.partition(".")
        if dot and name not in models:
            raise ValueError(f"--set {key} is for {name}, which --model does not name.")
        if dot:
            _set({name: models[name]}, parameter, value)
    if arguments.scaling:
        _set_scaling(models, arguments.scaling)
    for model in models.values():
        refuse_gaps(model, dataset)
    if len(classes := set(dataset.y.tolist() if dataset.y is not None else ())) == 1:
        raise ValueError(f"The label holds one class only ({classes.pop()!r}). See --label.")
    return models


def _settable(model: Any) -> list[str]:
    return [parameter for parameter in model.get_params() if parameter not in RESERVED]


def _set(models: dict[str, Any], parameter: str, value: object) -> None:
    takers = [model for model in models.values() if parameter in _settable(model)]
    if not takers:
        offers = (f"For {name} it takes {', '.join(_settable(m))}." for name, m in models.items())
        raise ValueError(f"--set cannot set {parameter}. {' '.join(offers)}")
    for model in takers:
        model.set_params(**{parameter: value})


def _set_shortcuts(models: dict[str, Any], arguments: argparse.Namespace) -> None:
    known = {parameter for model in models.values() for parameter in _settable(model)}
    for flag, (name, _, _) in SHORTCUTS.items():
        if (value := getattr(arguments, name)) is None:
            continue
        parameters = known & {name, f"{name}_per_class"}
        if not parameters:
            raise ValueError(f"--{flag} does not apply to --model {' '.join(models)}.")
        for parameter in parameters:
            _set(models, parameter, value)


def _set_scaling(models: dict[str, Any], scaling: str) -> None:
    takers = [
        model
        for model in models.values()
        if scaling != ("rows" if hasattr(model, "predict_cluster") else "common")
    ]
    if not takers:
        raise ValueError(f"--scaling {scaling} does not apply to --model {' '.join(models)}.")
    for model in takers:
        model.set_params(scaling=scaling)


def fit_model(model: Any, X: Any, y: Any, groups: Any) -> None:
    """Fit, and pass the groups to a model that holds rows out to make its choices."""
    from sklearn.utils.validation import has_fit_parameter

    if has_fit_parameter(model, "groups"):
        model.fit(X, y, groups=groups)
    else:
        model.fit(X, y)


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
