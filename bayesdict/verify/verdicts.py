"""The verdict on a whole sampler, from its trials: who is to blame, and what to try next."""

from dataclasses import replace

import numpy as np

from bayesdict.verify.examination import ALL_STEPS, Examination
from bayesdict.verify.joint import TAME_THE_PRIOR
from bayesdict.verify.probes import has_no_randomness
from bayesdict.verify.report import Report
from bayesdict.verify.result import Result
from bayesdict.verify.summaries import is_data
from bayesdict.verify.taming import FEWEST_ACCEPTED, Tamed
from bayesdict.verify.trial import Trial

STALE = "each step is right alone, so they share something outside the state that is stale"
NO_RANDOMNESS = "it has no randomness, so it cannot explore; is its noise missing, or a key reused?"


def report_on(examination: Examination) -> Report:
    """The verdict on trials that have been run."""
    trials, joint = examination.trials, examination.joint
    results = {name: _result_of(name, examination) for name in trials}
    steps = {name: result for name, result in results.items() if name != ALL_STEPS}
    crashed = [name for name in steps if trials[name].has_crashed]
    blamed = [name for name in steps if results[name].status == "fail" and name not in crashed]
    doubted = [name for name, result in steps.items() if result.status == "inconclusive"]
    changed = {name for trial in trials.values() for name in trial.changed}
    unmoved = [name for name in joint.unknowns if name not in changed]
    has_failed = any(trial.has_failed for trial in trials.values())
    disagreement = _disagreement(examination.agreement)
    report = Report("sampler", "fail", "", evidence={"unmoved": unmoved}, steps=results)

    if (has_failed or doubted) and joint.overflow:
        summary = f"simulate overflows ({joint.overflow}), so no step is blamed. {TAME_THE_PRIOR}"
        return replace(report, status="inconclusive", summary=summary)
    if blamed and disagreement:
        return replace(report, summary=f"{disagreement}; so no step is blamed", crashed=crashed)
    if blamed or crashed:
        summary = _charges(blamed, crashed, examination)
        advice = [line for name in blamed if (line := _advice(name, examination))]
        return replace(report, summary=summary, blamed=blamed, crashed=crashed, advice=advice)
    if has_failed:
        sweep = trials[ALL_STEPS]
        if examination.doubts:
            summary = "; ".join(f"{name}: {doubt}" for name, doubt in examination.doubts.items())
            return replace(report, summary=f"wrong order. {summary}")
        return replace(report, summary=f"crashed: {ALL_STEPS}" if sweep.has_crashed else STALE)
    if doubted:
        summary = f"{doubted[0]}: {results[doubted[0]].summary}"
        return replace(report, status="inconclusive", summary=summary)
    if entry := _skipped_entry(examination):
        summary = f"no step ever changed {entry}; is a loop too short?"
        return replace(report, status="inconclusive", summary=summary)

    visible = max(result.evidence["visible_shift"] for result in steps.values())
    summary = f"no shift above {visible:.2g} sd was seen"
    for name, followers in examination.followers.items():
        summary += f"; {name} only if followed by {_listed(followers)}"
    if disagreement:
        summary += f"; but {disagreement}"
    if unmoved:
        summary += f"; none changes {_listed(unmoved)}"
    return replace(report, status="pass", summary=summary)


def _listed(names: list[str]) -> str:
    return ", ".join(map(str, names))


def _result_of(name: str, examination: Examination) -> Result:
    """A single step's pass is inconclusive if its moves could show little."""
    trial = examination.trials[name]
    result = trial.result()
    if name in examination.doubts:
        return replace(result, status="inconclusive", summary=examination.doubts[name])
    if name == ALL_STEPS or result.status == "fail":
        return result
    doubt = ""
    if isinstance(trial.step, Tamed) and trial.step.accepted_share < FEWEST_ACCEPTED:
        share = trial.step.accepted_share
        doubt = f"log_prior_ratio accepts only {share:.1%} of its moves; widen the tame prior"
    elif not result:
        return result
    elif arrays := trial.nearly_constant():
        doubt = f"its moves in {arrays[0]} are too small for an error to show; lengthen them"
    elif _is_never_random(name, examination):
        doubt = NO_RANDOMNESS
    if doubt:
        return replace(result, status="inconclusive", summary=doubt)
    if followers := examination.followers.get(name):
        summary = f"only if followed by {_listed(followers)}: {result.summary}"
        return replace(result, summary=summary)
    return result


def _is_never_random(name: str, examination: Examination) -> bool:
    """Whether the step has no randomness, and changes a field that no other step draws."""
    if name not in examination.steps:
        return False
    others = [trial for key, trial in examination.trials.items() if key not in (name, ALL_STEPS)]
    own = set(examination.trials[name].changed).difference(*(trial.changed for trial in others))
    return bool(own) and has_no_randomness(examination.steps[name], examination.joint)


def _disagreement(trial: Trial | None) -> str:
    """Say how the log joint's own Metropolis step moved the draws of ``simulate``, if it did."""
    if trial is None or trial.failure is not None or not trial.has_failed:
        return ""
    return f"simulate and log_joint disagree: under log_joint, {trial.result().summary}"


def _charges(blamed: list[str], crashed: list[str], examination: Examination) -> str:
    charges = []
    if wrong := [name for name in blamed if name not in examination.misplaced]:
        charge = f"wrong: {_listed(wrong)}"
        if examination.log_prior_ratio:
            charge = f"wrong, or not reversible: {_listed(wrong)}; give each update as its own step"
        if examination.agreement is None or examination.agreement.failure is not None:
            charge += " (or else simulate is wrong)"
        charges.append(charge)
    for name in blamed:
        if name in examination.misplaced:
            followers = _listed(examination.followers[name])
            charges.append(f"wrong order: {name} must be followed by {followers}")
    if crashed:
        charges.append(f"crashed: {_listed(crashed)}")
    return "; ".join(charges)


def _advice(name: str, examination: Examination) -> str:
    """What to change if the step is right, where its failure may have a harmless cause."""
    trial, over = examination.trials[name], examination.collapsed_over.get(name)
    if over and name not in examination.misplaced:
        return (
            f"{name} does not read the draw of {_listed(over)}. Either it lacks a term, or it "
            "integrates that out and needs an exact draw of it next, not a Metropolis step."
        )
    joint, moved = trial.joint, trial.moved()
    if joint.summaries or not moved:
        return ""
    looked_up = {f"{table}[{labels}]": table for table, labels, *_ in joint.layout.lookups}
    if set(moved) & set(looked_up.values()) and not set(moved) & set(looked_up):
        return f"If {trial.name} renumbers the labels, pass summaries that no numbering changes."
    fields = [field for field in moved if field in joint.unknowns]
    if fields == moved and (trial.failure is not None or set(trial.changed) - set(fields)):
        return f"If {_listed(fields)} is only book-keeping, pass ignore={fields}."
    return ""


def _skipped_entry(examination: Examination) -> str:
    """An entry that is random but never moves, in an array whose other entries often do."""
    trials, joint = examination.trials, examination.joint
    data = [table for name, table in joint.tables.items() if is_data(name)]
    for name in sorted(joint.layout.fixed - joint.layout.unordered):
        n_changes = sum(trial.n_changes[name] for trial in trials.values())
        if is_data(name) or np.max(n_changes) < 1000:
            continue
        draws = joint.tables[name]
        is_random = np.mean(draws != draws[0], axis=0) > 0.1
        for index in np.argwhere(is_random & (n_changes == 0)):
            entry = draws[(slice(None), *index)]
            # An imputed table holds the observed cells too, and those must stay.
            is_observed = any((entry == table.T).all(axis=-1).any() for table in data)
            if not is_observed:
                return f"{name}{index.tolist()}"
    return ""
