"""From format 1, which held every attribute of an estimator under its own name, to format 2.

It only rearranges the tree, and so never changes when the estimators do. The schema checks the
result, like any other.
"""

from typing import Any

import numpy as np

from bayesdict.core.digest import digest
from bayesdict.modelfile.values import Node

PARAMETERS = """alpha backend c checkpoint checkpoint_every dict_init family gate gate_weight
learn_alpha max_clusters max_iter n_atoms n_chains n_draws n_jobs n_nonzero_coefs n_starts n_sweeps
n_threads nu penalty prior random_state rule scaling scheme split_merge tol variance verbose
warm_start""".split()
PLANNED = "n_features_in_ feature_names_in_ classes_ prior_ settings_ mean_ scale_".split()
RESULTS = """class_usage_ cluster_centers_ cluster_coef_ cluster_intercept_ cluster_sizes_
components_ labels_ n_atoms_ n_clusters_ n_iter_ noise_std_ objective_ rule_settings_ trace_
usage_""".split()
# Each estimator's schema, and its sampler.
SCHEMAS = {
    "JBDCClassifier": ("jbdc", "jbdc"),
    "BetaProcessDictionary": ("dictionary", "jbdc"),
    "NoDictionaryControl": ("control", ""),
    "GibbsISVMClassifier": ("gibbs", "isvm"),
    "DPMNLClassifier": ("dpmnl", "dpmnl"),
    "M2DPMClassifier": ("m2dpm", ""),
    "DPSVMClassifier": ("m2dpm", ""),
    "VariationalISVMClassifier": ("variational", ""),
}
PARTS = "planned", "plan", "reasons", "chains", "digests", "results", "predictor"
UNKNOWN = "as saved in format 1, which kept no reasons"

Fields = dict[str, Any]


def upgrade(tree: Node) -> Node:
    """The same estimator in format 2."""
    old, (schema, sampler) = tree.fields, SCHEMAS[tree.type]
    parts: Fields = dict.fromkeys(PARTS) | {"parameters": _pick(old, *PARAMETERS)}
    ours = {*PARAMETERS, *PLANNED, *RESULTS}
    notes = {name: value for name, value in old.items() if name not in ours and name[0] != "_"}
    for name, value in notes.items():
        if isinstance(value, Node) and value.type in SCHEMAS:
            notes[name] = upgrade(value)
    parts["notes"] = notes or None
    if isinstance(old.get("feature_names_in_"), list):  # A user may have set it.
        old["feature_names_in_"] = np.array(old["feature_names_in_"], dtype=object)
    parts["output"] = old.get("_sklearn_output_config", {}).get("transform")
    if chains := [_chain(chain, sampler) for chain in old.get("_chains", ())]:
        # `bayesdict fit` saved the scaling that it had chosen, where its user had said "auto".
        # Under "auto" a chain goes on by that word, or by the name of its plan's scaling.
        digests = old["_fixed"] | {"data": old["_fingerprint"], "scaling": digest("auto")}
        parts |= {"chains": chains, "digests": digests}
    if schema == "jbdc":
        parts["parameters"]["label_channel"] = None
        parts["digests"] = parts["digests"] and parts["digests"] | {"label_channel": digest(None)}
    is_finished = old.get("_summarised", "n_features_in_" in old)
    if chains or is_finished:
        make_plan = _jbdc_plan if sampler == "jbdc" else _mixture_plan
        plan = _control_plan(old) if schema == "control" else make_plan(old, chains)
        parts["planned"] = Node(f"{schema}.Planned", _pick(old, *PLANNED))
        parts |= {"plan": Node(f"{schema}.Plan", plan), "reasons": dict.fromkeys(plan, UNKNOWN)}
    if is_finished:
        traces = {"trace_": Node(f"{sampler}.Traces", old["trace_"])} if "trace_" in old else {}
        parts["results"] = Node(f"{schema}.Results", _pick(old, *RESULTS) | traces)
        make_predictor = _jbdc_predictor if sampler == "jbdc" else _mixture_predictor
        parts["predictor"] = old["_rule"] if schema == "control" else make_predictor(old)
    return Node(tree.type, parts)


def _pick(fields: Fields, *names: str) -> Fields:
    return {name: fields[name] for name in names if name in fields}


def _chain(chain: Node, sampler: str) -> Node:
    trace = {name: np.array(values) for name, values in chain.fields["trace"].items()}
    return Node(chain.type, chain.fields | {"trace": Node(f"{sampler}.Trace", trace)})


def _scaler(old: Fields) -> Node:
    """It recorded no range and no constant column, so it goes on predicting as it did."""
    fields = {"by_rows": False, "scale": 1.0} | old["_scaler"].fields
    far = np.full(np.shape(fields["centre"]), np.inf)
    ranges = {"low": -far, "high": far, "usual": np.array([-far, far])}
    return Node("Scaler", fields | ranges | {"constant": far < 0})


def _n_chains(old: Fields, chains: list[Node]) -> int:
    return len(chains) or (len(old["trace_"]["log_joint"]) if "trace_" in old else 1)


def _control_plan(old: Fields) -> Fields:
    scaler = old["_scaler"].fields
    scaling = "columns" if np.any(scaler["spread"] != scaler["scale"]) else "none"
    return {"scaling": "rows" if scaler["by_rows"] else scaling, "scaler": _scaler(old)}


def _jbdc_plan(old: Fields, chains: list[Node]) -> Fields:
    first, n_chains = chains[0].fields if chains else None, _n_chains(old, chains)
    draw = first["state"] if first else old["_draws"][0]
    return {
        "scaling": old["_scaling"],
        "scaler": _scaler(old),
        "label_channel": draw.fields["psi"].shape[1] > 0,
        "n_atoms": len(first["state"].fields["phi"]) if first else old["_most_atoms"],
        "prior": old["prior_"],
        "start": "unknown",
        "n_chains": n_chains,
        "n_draws": first["n_draws"] if first else len(old["_draws"]) // n_chains,
    }


def _jbdc_predictor(old: Fields) -> Node:
    names = "atoms draws mean_row flat_columns empty_columns rows_digest seed memory_of_start"
    fields = {name: old[f"_{name}"] for name in names.split()}
    noise_std = old["_noise"] if "noise_std_" in old else 0.0
    return Node("jbdc.Predictor", fields | {"noise_std": noise_std, "rule": old.get("_rule")})


def _mixture_plan(old: Fields, chains: list[Node]) -> Fields:
    model = (old.get("settings_") or old["prior_"]).fields
    plan = {"scaling": old["scaling"], "scaler": _scaler(old), "family": old["_family"]}
    plan |= _pick(model, "nu", "gate_weight", "penalty")
    if "variance" in model:  # A learned variance began at its prior's rate.
        law = model["variance"]
        plan["variance"] = law.fields["rate"] if law else old["variance"] or 1.0
    if "n_starts" in old:
        plan |= {"n_starts": old["n_starts"] or 0, "sharpness": 1.0}
    if "n_chains" in old:
        plan["n_chains"] = _n_chains(old, chains)
    if "split_merge" in old:
        n_scores = 1 if len(old["classes_"]) == 2 else len(old["classes_"])
        plan["default_split_merge"] = min(1.0, (100 / n_scores / (old["n_features_in_"] + 1)) ** 2)
    return plan


def _mixture_predictor(old: Fields) -> Node:
    fields = {"mixtures": old["_mixtures"], "shown": old["_shown"], "hinge": old.get("_loss")}
    fields["hard_gate"] = old.get("_hard_gate", False)
    return Node("isvm.Predictor", fields | {"smoothing_target": old.get("_column_means")})
