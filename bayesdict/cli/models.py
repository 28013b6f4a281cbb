"""The options that choose a model, and the building of it."""

import argparse
import ast
from typing import TYPE_CHECKING, Any

import bayesdict
from bayesdict.cli.options import add_seed, tell, whole_number

if TYPE_CHECKING:
    from bayesdict.core.arrays import Floats

MODELS = {
    "jbdc": "JBDCClassifier",
    "gibbs-isvm": "GibbsISVMClassifier",
    "m2dpm": "M2DPMClassifier",
    "variational-isvm": "VariationalISVMClassifier",
}
SHORTCUTS = {
    "sweeps": ("n_sweeps", 0, "Gibbs sweeps for each chain"),
    "atoms": ("n_atoms", 2, "JBDC's number of atoms"),
    "chains": ("n_chains", 1, "independent chains"),
    "jobs": ("n_jobs", 1, "chains or starts to run at once"),
}
SCALINGS = {
    "columns": "each column is standardised",
    "rows": "each row is brought to unit length, as suits images and spectra",
    "common": "the columns are centred, and divided by one number",
    "none": "the columns keep their units",
}
# So many columns, of so even a spread, are taken for pixels or a spectrum.
FEWEST_SIGNAL_COLUMNS, WIDEST_SPREAD = 64, 10


def add_model(parser: argparse.ArgumentParser) -> None:
    """Add ``--model`` and its settings."""
    group = parser.add_argument_group("the model")
    group.add_argument("--model", choices=MODELS, default="jbdc", help="default: jbdc")
    group.add_argument("--scaling", choices=SCALINGS, help="default: chosen from the data")
    for flag, (name, least, meaning) in SHORTCUTS.items():
        group.add_argument(f"--{flag}", dest=name, type=whole_number(least), metavar="N", help=meaning)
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


def build(arguments: argparse.Namespace, X: "Floats") -> Any:
    """The estimator that the options ask for. It says how ``X`` will be scaled."""
    import numpy as np

    model = getattr(bayesdict, MODELS[arguments.model])(random_state=arguments.seed)
    settings = {name: getattr(arguments, name) for name, _, _ in SHORTCUTS.values()}
    settings = {name: value for name, value in settings.items() if value is not None}
    settings["scaling"] = arguments.scaling or _scaling_for(arguments.model, X)
    settings |= dict(arguments.settings)
    if unknown := settings.keys() - model.get_params():
        raise ValueError(
            f"{arguments.model} has no parameter {min(unknown)}. It has "
            f"{', '.join(model.get_params())}."
        )
    refuse_gaps(model, np.count_nonzero(np.isnan(X)))
    if meaning := SCALINGS.get(str(settings["scaling"])):
        tell(f"Scaling: {meaning} (--scaling {settings['scaling']}).")
    return model.set_params(**settings)


def refuse_gaps(model: Any, n_gaps: Any) -> None:
    """Name the way out, if the data have gaps that this model cannot take."""
    if n_gaps and not model.__sklearn_tags__().input_tags.allow_nan:
        raise ValueError(
            f"The data have {n_gaps:,} missing cells, and {type(model).__name__} takes none. Fill "
            "them, leave their columns out with --exclude, or fit with --model jbdc."
        )


def _scaling_for(model: str, X: "Floats") -> str:
    import numpy as np

    if model != "jbdc" or X.shape[1] < FEWEST_SIGNAL_COLUMNS:
        return "columns"
    spreads = np.nan_to_num(np.fmax.reduce(X) - np.fmin.reduce(X))
    return "rows" if spreads.max() <= WIDEST_SPREAD * np.median(spreads) else "columns"
