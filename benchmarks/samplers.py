"""check_sampler on the samplers in textbook/, with its defaults and no summaries or log joint."""

import argparse
import time
from collections import Counter
from types import ModuleType
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from scipy import stats
from textbook import NAMES, sampler

from bayesdict.verify import Report, check_sampler
from bayesdict.verify.fields import next_state
from bayesdict.verify.joint import Joint
from bayesdict.verify.sampling import seeded

MOST_UNPAIRED = 8192
UNFAIR_TO_GEWEKE = "collapsed", "improper", "vague"


def check(model: ModuleType, **options: Any) -> Report:
    """A sampler whose prior cannot be simulated also gives the ratio of a tame one to it."""
    ratio = getattr(model, "log_prior_ratio", None)
    return check_sampler(model.simulate, model.STEPS, log_prior_ratio=ratio, **options)


def unpaired_replicates(model: ModuleType, name: str) -> float:
    """What Geweke's test of two independent samples needs, given the wrong step and our summaries.

    It makes five steps, then rank tests of location and spread.
    """
    with seeded(0) as rng:
        joint, direct, swept = Joint(model.simulate, rng), [], []
        for n in 64 * 2 ** np.arange(round(np.log2(MOST_UNPAIRED / 64)) + 1):
            while len(direct) < n:
                direct.append(joint.snapshot(*model.simulate(rng)).watched)
                state, data = model.simulate(rng)
                for _ in range(5):
                    state = next_state(state, model.STEPS[name](state, data, rng))
                swept.append(joint.snapshot(state, data).watched)
            both = np.array([joint.values(joint.layout.tables(x)) for x in (direct, swept)])
            both = np.nan_to_num(both).round(9)
            both = np.concatenate([both, np.abs(both - np.median(both, axis=(0, 1)))], axis=2)
            if np.nanmin(stats.mannwhitneyu(*both).pvalue) * both.shape[2] < 1e-4:
                return int(n)
    return np.inf


def plant(name: str, bug: str, with_peer: bool) -> tuple[bool, bool, float, float]:
    """Whether it is caught, whether its step alone is blamed, and the replicates of each test."""
    model, step = sampler(name, bug), sampler(name).BUGS[bug][0]
    report = check(model)
    paired = report.steps[step].evidence.get("n_replicates", 0) if report.blamed else np.inf
    unpaired = unpaired_replicates(model, step) if with_peer else np.nan
    print(f"{name:15} {bug:38} {paired:6} {unpaired:6}  {report.summary}", flush=True)
    return report.status == "fail", report.blamed == [step], paired, unpaired


def catch_bugs(n_jobs: int, with_peer: bool) -> None:
    """Plant every bug."""
    print(f"{'sampler':15} {'bug':38} paired unpaired")
    # Geweke's test knows neither a tame prior nor a collapsed step.
    names = [name for name in NAMES if not (with_peer and name in UNFAIR_TO_GEWEKE)]
    jobs = (delayed(plant)(name, bug, with_peer) for name in names for bug in sampler(name).BUGS)
    caught, alone, paired, unpaired = np.transpose(Parallel(n_jobs)(jobs))
    print(f"{len(caught)} bugs: {caught.sum():.0f} caught, {alone.sum():.0f} blamed rightly")
    for test, counts in [("paired", paired), ("unpaired", unpaired)][: 1 + with_peer]:
        within = np.sum(counts <= MOST_UNPAIRED)
        print(f"{test}: median {np.median(counts):.0f} replicates; {within} within {MOST_UNPAIRED}")


def run_right(seed: int) -> tuple[str, str, str, float]:
    """A right sampler's status at the rates 0.05 and 0.0001, and the CPU time of one check."""
    name, start = NAMES[seed % len(NAMES)], time.process_time()
    model = sampler(name)
    loose = check(model, false_alarm=0.05, seed=seed)
    seconds = time.process_time() - start
    # Until a step fails, a seed gives one run at any rate; so only an alarm needs a second run.
    strict = loose if loose else check(model, seed=seed)
    return name, loose.status, strict.status, seconds


def count_alarms(seeds: range, n_jobs: int) -> None:
    """Check the right samplers in turn."""
    runs = []
    for run in Parallel(n_jobs, return_as="generator")(map(delayed(run_right), seeds)):
        runs.append(run)
        if len(runs) % len(NAMES) == 0:
            loose, strict = (dict(Counter(each[j] for each in runs)) for j in (1, 2))
            print(f"{len(runs)} runs. At 0.05: {loose}. At 0.0001: {strict}", flush=True)
    for name in NAMES:
        seconds = [each[3] for each in runs if each[0] == name]
        print(f"{name:15} median {np.median(seconds):.1f} s, longest {max(seconds):.1f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["bugs", "geweke", "alarms"])
    parser.add_argument("--seeds", type=int, nargs=2, default=[0, 500], metavar=("FIRST", "END"))
    parser.add_argument("--jobs", type=int, default=-1)
    arguments = parser.parse_args()
    if arguments.part != "alarms":
        catch_bugs(arguments.jobs, with_peer=arguments.part == "geweke")
    else:
        count_alarms(range(*arguments.seeds), arguments.jobs)
