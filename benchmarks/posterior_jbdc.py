"""Planted dictionaries: whether JBDC's chains find every atom, keep few others, and agree."""

import argparse
import json
from dataclasses import asdict

import arviz
import numpy as np
from protocols import print_header, print_row
from sklearn.preprocessing import normalize

from bayesdict import JBDCClassifier
from bayesdict.datasets import make_planted_dictionary

N_SWEEPS = 2000
N_CHAINS = 4
SEEDS = (0, 1, 2)
# A planted atom is found if some atom of the chain has a larger |cosine| with it than this.
SAME_ATOM = 0.99


def fit(X: np.ndarray, y: np.ndarray, n_atoms: int, n_sweeps: int, seed: int) -> JBDCClassifier:
    """Four collapsed chains, under a prior that lets the labels have some noise."""
    model = JBDCClassifier(n_atoms, n_sweeps, scheme="collapsed", n_chains=N_CHAINS)
    model.set_params(prior={"a": 4, "b": 4, "max_lambda_h": 4}, scaling="none", random_state=seed)
    return model.fit(X, y)


def fewest_found(model: JBDCClassifier, planted: np.ndarray) -> int:
    """The planted atoms that the worst chain has, each in most of its kept draws."""
    counts = []
    for draws in model.draws_["components"]:
        cosines = [np.abs(planted @ normalize(atoms).T).max(axis=1) for atoms in draws]
        counts.append(np.sum(np.median(cosines, axis=0) > SAME_ATOM))
    return int(min(counts))


def planted_dictionaries() -> None:
    """The sampler has twice the planted atoms. Every sweep after the warm-up counts."""
    traced = "atoms_per_row", "lambda_y", "atoms_in_use"
    print_header("planted", "seed", "found", "in use", *(f"R-hat, {name}" for name in traced))
    for n_atoms in 9, 12, 15:
        for seed in SEEDS:
            X, y, atoms, _ = make_planted_dictionary(random_state=seed, n_atoms=n_atoms)
            model = fit(X, y, 2 * n_atoms, N_SWEEPS, seed)
            in_use = model.trace_["atoms_in_use"].mean(axis=1)
            spread = f"{in_use.min():.1f} to {in_use.max():.1f}"
            r_hats = (f"{arviz.rhat(model.trace_[name]):.2f}" for name in traced)
            print_row(n_atoms, seed, fewest_found(model, atoms), spread, *r_hats)


def reference_posterior() -> dict:
    """One planted dictionary: the exact model, and posterior means with Monte Carlo errors."""
    settings = {"n_rows": 300, "random_state": 0, "n_atoms": 12, "n_features": 24}
    X, y, *_ = make_planted_dictionary(**settings)
    model = fit(X, y, 2 * settings["n_atoms"], 5 * N_SWEEPS, seed=0)
    means = {}
    for name in "atoms_per_row", "atoms_in_use", "lambda_y", "lambda_h":
        draws = model.trace_[name][:, N_SWEEPS:].astype(float)
        means[name] = {
            "mean": float(draws.mean()),
            "mcse": np.asarray(arviz.mcse(draws)).item(),
            "r_hat": np.asarray(arviz.rhat(draws)).item(),
        }
    description = {
        "generator": "bayesdict.datasets.make_planted_dictionary",
        "generator_settings": settings,
        "rows_divided_by": model.scale_,
        "n_atoms": model.plan_.n_atoms,
        "prior": asdict(model.prior_),
        "scheme": model.scheme,
        "n_chains": N_CHAINS,
        "warm_up": model.plan_.warm_up,
        "n_sweeps": model.n_sweeps,
        "burn_in": N_SWEEPS,
        "seed": model.random_state,
    }
    return {"model": description, "means": means}


if __name__ == "__main__":
    parts = ["planted", "reference"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts, help="parts to run")
    arguments = parser.parse_args()
    if "planted" in arguments.only:
        planted_dictionaries()
    if "reference" in arguments.only:
        print(json.dumps(reference_posterior(), indent=2))
