"""What ``bayesdict evaluate`` says that it ran, so that a paper can report it."""

import textwrap
from collections.abc import Iterable
from importlib.metadata import version
from typing import Any, NamedTuple

from bayesdict import BetaProcessClassifier
from bayesdict.diagnostics import diagnose
from bayesdict.estimators.plan import Plan

# Parameters that change no result, and the two that the statement gives as its start and seed.
NOT_SETTINGS = """backend checkpoint checkpoint_every n_jobs n_threads verbose warm_start
dict_init random_state""".split()


class SplitFacts(NamedTuple):
    """What is kept of the model that was fitted to one split."""

    plan: Plan
    rule: str
    start: str
    chosen: dict[str, Any]  #: The plan's values, and the rule's.
    mixed: bool | None  #: None for a model without chains.
    verdict: str


def facts_of(model: Any) -> SplitFacts:
    """The facts about a fitted model."""
    chosen = {name: each["value"] for name, each in model.plan_.as_dict().items()}
    chosen |= {f"prior.{name}": value for name, value in chosen.pop("prior", {}).items()}
    chosen |= getattr(model, "rule_settings_", {})
    if "variance" in chosen and model.variance is None and hasattr(model, "trace_"):
        chosen["first_variance"] = chosen.pop("variance")  # The chain goes on to sample it.
    for name in "scaler", "family", "start":
        chosen.pop(name, None)
    return SplitFacts(model.plan_, _rule(model), _start(model), chosen, *_mixing(model))


def _rule(model: Any) -> str:
    if hasattr(model, "predict_cluster"):
        mixture = f"each cluster's classifier, weighed by a {getattr(model, 'gate', 'soft')} gate"
        single = "one classifier for all rows"
        rules = {
            "mixture": mixture,
            "one cluster": single,
            "both": f"{single}, blended with {mixture}",
        }
        return rules[model.plan_.predictor]
    if isinstance(model, BetaProcessClassifier):
        return "blended" if model.rule_settings_["gaussian_weight"] else "dictionaries"
    return model.rule


def _start(model: Any) -> str:
    if isinstance(model, BetaProcessClassifier):
        return "random rows of each class"
    if not hasattr(model, "predict_cluster"):
        return model.plan_.start
    if hasattr(model, "trace_"):
        return "a k-means partition for each chain"
    return "a k-means partition for each fit" if model.plan_.n_starts else "one cluster"


def _mixing(model: Any) -> tuple[bool | None, str]:
    if not hasattr(model, "trace_"):
        return None, "It does not apply: this model is fitted by descent, and has no chains."
    diagnosis = diagnose(model)
    return diagnosis.mixed, diagnosis.verdict


def statement(name: str, model: Any, splits: list[SplitFacts]) -> dict[str, Any]:
    """The statement in types that JSON holds. Its verdict is that of the first split to fail."""
    worst = min(splits, key=lambda each: bool(each.mixed))
    return {
        "version": version("bayesdict"),
        "model": name,
        "seed": model.random_state,
        "rule": _span(each.rule for each in splits),
        "start": _span(each.start for each in splits),
        "settings": {k: v for k, v in model.get_params().items() if k not in NOT_SETTINGS},
        "chosen_by_split": [each.chosen for each in splits],
        "mixed": worst.mixed,
        "mixed_by_split": [each.mixed for each in splits],
        "verdict": worst.verdict,
    }


def in_words(facts: dict[str, Any]) -> str:
    """The statement as a few lines of text."""
    given = {name: value for name, value in facts["settings"].items() if value is not None}
    splits, mixing = facts["chosen_by_split"], facts["verdict"]
    chosen = {
        name: _span(each[name] for each in splits if name in each)
        for name in dict.fromkeys(name for each in splits for name in each)
        if any(each.get(name) != given.get(name) for each in splits)
    }
    if facts["mixed"] is not None:
        mixing = f"in {sum(facts['mixed_by_split'])} of {len(splits)} splits. {mixing}"
    rows = {"rule": facts["rule"], "start": facts["start"], "settings": _listed(given)}
    rows |= {"chosen": _listed(chosen), "mixed": mixing}
    lines = [f"bayesdict {facts['version']}, model {facts['model']}, seed {facts['seed']}"]
    for heading, text in rows.items():
        lines += textwrap.wrap(
            text, 96, initial_indent=f"  {heading:<10}", subsequent_indent=" " * 12
        )
    return "\n".join(lines)


def _listed(values: dict[str, Any]) -> str:
    return ", ".join(f"{name}={value}" for name, value in values.items())


def _span(values: Iterable[Any]) -> str:
    """The one value of all splits, or else their range or their list."""
    distinct = sorted(set(values))
    if isinstance(distinct[0], str | bool):
        return " or ".join(map(str, distinct))
    ends = (f"{x:.3g}" if x % 1 else f"{x:g}" for x in (distinct[0], distinct[-1]))
    return "..".join(dict.fromkeys(ends))
