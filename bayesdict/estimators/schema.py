"""What every estimator's model file holds. The sizes are L features, C classes and M chains.

These tables and those of each family are the file format. To change one, add a format and a
migration in ``bayesdict.modelfile``; the files in tests/saved hold every format to that.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from bayesdict.core.chain import Chain, kept_sweeps
from bayesdict.core.noise import Noise
from bayesdict.estimators.mixins import Estimator
from bayesdict.estimators.plan import Choice, Plan
from bayesdict.estimators.scaler import Scaler
from bayesdict.modelfile.schema import RECORDS, Place, Record, build, dump
from bayesdict.modelfile.values import Node

# No file has one of these parts without the other.
NEEDS = {"chains": "digests", "digests": "plan", "results": "predictor", "predictor": "results"}
NEEDS |= {"plan": "planned", "planned": "plan"}

Record("Noise", Noise, "seed: count, chain: count, sweep: count")
Record(
    "Scaler",
    Scaler,
    """by_rows: flag, centre: float[L], spread: float[L], scale: positive
    constant: bool[L], low: real[L], high: real[L], usual: real[2 L]""",
    lambda scaler, place: place.require(all(scaler.spread > 0), "have positive spreads"),
)


def _check_state(chain: Any, place: Place) -> None:
    chain.state.check(chain.data)


def declare_chain(
    model: str, cls: type, fields: str, traced: str, check_state: Callable = _check_state
) -> None:
    """A model's chain with its own ``fields``, and its trace alone and for all M chains."""
    Record(f"{model}.Trace", dict, traced)
    Record(f"{model}.Traces", dict, traced.replace("rows[", "real[M "))
    fields += f", noise: Noise, n_draws: count, trace: {model}.Trace"
    Record(f"{model}.Chain", cls, fields, partial(_check_chain, check_state))


def _check_chain(check_state: Callable, chain: Chain, place: Place) -> None:
    check_state(chain, place)
    n_traced = len(chain.trace["log_joint"])
    kept = kept_sweeps(chain.n_sweeps, chain.n_draws)
    place.require(n_traced == chain.n_sweeps + 1, "have a trace of every sweep")
    place.require(list(chain.draws) == list(kept), f"hold the draws of the sweeps {list(kept)}")


class Schema:
    """One estimator's file. It is unfitted, or has a plan and perhaps chains, or is finished.

    ``planned`` are the attributes that a fit sets before it runs, and ``results`` those that it
    sets at its end. The ``predictor`` is the record that predicts.
    """

    def __init__(
        self, name: str, plan: str, planned: str, results: str, predictor: str, chain: str = "null"
    ) -> None:
        self.name = name
        self.has_chains = chain != "null"
        columns = "n_features_in_: count[L], feature_names_in_: labels[L]?"
        Record(f"{name}.Plan", dict, f"scaling: text, scaler: Scaler, {plan}")
        self.planned = Record(f"{name}.Planned", dict, f"{columns}, {planned}")
        self.results = Record(f"{name}.Results", dict, results)
        Record(
            name,
            dict,
            f"""parameters: dict any, notes: dict any | null, output: text | null
            planned: {name}.Planned | null, plan: {name}.Plan | null, reasons: dict text | null
            chains: list[M] {chain} | null, digests: dict text | null
            results: {name}.Results | null, predictor: {predictor} | null""",
        )

    def dump(self, model: Estimator, resumable: bool) -> Node:
        """The estimator as the file has it. Its notes are the attributes that a user added."""
        own = vars(model)
        parameters = model.get_params(deep=False)
        ours = {*parameters, *self.planned.fields, *self.results.fields, "plan_"}
        parts = dict.fromkeys(RECORDS[self.name].fields) | {"parameters": parameters}
        parts["notes"] = {k: v for k, v in own.items() if k not in ours and k[0] != "_"} or None
        parts["output"] = own.get("_sklearn_output_config", {}).get("transform")
        if "plan_" in own:
            parts["plan"] = {name: choice.value for name, choice in model.plan_.choices}
            parts |= {"planned": own, "reasons": model.plan_.reasons}
        if resumable and own.get("_chains"):
            parts |= {"chains": model._chains, "digests": model._digests}
        if "_fitted" in own:
            parts |= {"results": own, "predictor": model._fitted}
        return Node(type(model).__name__, dump(parts, self.name).fields)

    def build(self, cls: type[Estimator], tree: Node) -> Estimator:
        """The estimator, if the tree is sound."""
        place = Place(("model",), {}, {})
        parts = build(Node(self.name, tree.fields), self.name, place)
        for part, needed in NEEDS.items():
            place.require(parts[needed] or not parts[part], f"have {needed} with its {part}")
        for name in cls().get_params().keys() - parts["parameters"].keys():
            place.require(False, f"have the parameter {name!r}")
        model = cls(**parts["parameters"])
        if parts["plan"]:
            model.__dict__.update(parts["planned"] | (parts["results"] or {}))
            choices = {name: Choice(x, parts["reasons"][name]) for name, x in parts["plan"].items()}
            model.plan_ = Plan.of(**choices)
            if self.has_chains:
                model._chains = parts["chains"] or []
                model._digests = parts["digests"] or {}
            if parts["predictor"]:
                model._fitted = parts["predictor"]
        for name, value in (parts["notes"] or {}).items():
            what = f"not have the note {name!r}, which would hide a method or an attribute"
            place.require(name[0] != "_" and not hasattr(model, name), what)
            setattr(model, name, value)
        return model.set_output(transform=parts["output"]) if parts["output"] else model
