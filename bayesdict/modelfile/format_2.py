"""From format 2 to format 3, which adds the mixtures' trial, their scheme, and JBDC's warm-up.

It also gives dpMNL a family, and a ν that may be learned.

It only rearranges the tree, and so never changes when the estimators do.
"""

import numpy as np

from bayesdict.core.digest import digest
from bayesdict.modelfile.values import Node

SAMPLED_MIXTURES = ("GibbsISVMClassifier", "DPMNLClassifier")
MIXTURES = (*SAMPLED_MIXTURES, "M2DPMClassifier", "DPSVMClassifier", "VariationalISVMClassifier")
DICTIONARIES = ("JBDCClassifier", "BetaProcessDictionary")
UNKNOWN = "as saved by an earlier release"


def upgrade(tree: Node) -> Node:
    """The same estimator in format 3."""
    for note in (tree.fields["notes"] or {}).values():
        _upgrade_within(note)
    if tree.type in MIXTURES:
        _add_trial(tree)
    if tree.type in DICTIONARIES:
        _add_warm_up(tree)
    if tree.type == "GibbsISVMClassifier":
        _add_scheme(tree)
    if tree.type == "DPMNLClassifier":
        _add_family_and_nu(tree)
    return tree


def _upgrade_within(value: object) -> None:
    """A user's note may hold other estimators."""
    if isinstance(value, Node) and "parameters" in value.fields:
        upgrade(value)
    elif isinstance(value, dict):
        _upgrade_within(list(value.values()))
    elif isinstance(value, list | tuple):
        for item in value:
            _upgrade_within(item)


def _add_trial(tree: Node) -> None:
    """The fit goes on predicting by its mixture. A fresh one would make the trial."""
    parts = tree.fields
    parts["parameters"]["held_out_trial"] = True
    if parts["digests"]:
        parts["digests"]["held_out_trial"] = digest(True)
    _add_choices(tree, predictor="mixture", sharpness=1.0, share_weight=0.0)
    if parts["predictor"]:
        parts["predictor"].fields |= {"single": None, "log_shares": None}


def _add_warm_up(tree: Node) -> None:
    """The chains are past sweep 0, which one kind of start reached by 100 sweeps of annealing."""
    if plan := tree.fields["plan"]:
        _add_choices(tree, warm_up=100 if plan.fields["start"] == "annealed rows" else 0)


def _add_scheme(tree: Node) -> None:
    """Both schemes have one posterior, so the chains go on by the quicker."""
    tree.fields["parameters"]["scheme"] = "collapsed"
    for chain in tree.fields["chains"] or ():
        chain.fields["scheme"] = "collapsed"


def _add_family_and_nu(tree: Node) -> None:
    """The chains keep their one variance, and their fixed α and ν. A fresh fit would learn ν."""
    parts = tree.fields
    parts["parameters"]["family"] = "gaussian"
    if parts["digests"]:
        parts["digests"]["family"] = digest("gaussian")
    if not parts["plan"]:
        return
    _add_choices(tree, learn_nu=False)
    planned = parts["planned"].fields
    nu = planned["prior_"].fields["nu"]
    prior = Node("dpmnl.Prior", planned["prior_"].fields | {"c": 0.5, "weight_variance": None})
    planned["prior_"] = prior
    alpha = parts["parameters"]["alpha"]
    for chain in parts["chains"] or ():
        state = chain.fields["state"].fields
        alpha = state["alpha"]
        chain.fields["state"] = Node("dpmnl.State", state | {"nu": nu})
        chain.fields["prior"] = prior
        _add_constants(chain.fields["trace"], alpha=alpha, nu=nu, splits_and_merges=0)
    if parts["results"] and "trace_" in parts["results"].fields:
        _add_constants(parts["results"].fields["trace_"], alpha=alpha, nu=nu, splits_and_merges=0)


def _add_constants(trace: Node, **constants: float) -> None:
    for name, value in constants.items():
        trace.fields[name] = np.full(np.shape(trace.fields["log_joint"]), value)


def _add_choices(tree: Node, **choices: object) -> None:
    """Give the plan, if there is one, those of these choices that it lacks."""
    if plan := tree.fields["plan"]:
        for name, value in choices.items():
            plan.fields.setdefault(name, value)
            tree.fields["reasons"].setdefault(name, UNKNOWN)
