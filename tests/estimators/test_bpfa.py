"""What BetaProcessClassifier promises beyond what every classifier does."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import fractional_matrix_power
from scipy.special import softmax
from sklearn.datasets import make_moons

from bayesdict import BetaProcessClassifier
from bayesdict.bpfa import reference
from bayesdict.cli import main
from bayesdict.estimators.bpfa.embedding import Training
from bayesdict.estimators.bpfa.scores import dictionary_scores
from bayesdict.jbdc import NoDictionaryControl
from tests.estimators.test_estimators import awkward_data
from tests.problems import blobs

MOONS, NEW_MOONS = (make_moons(200, noise=0.15, random_state=seed) for seed in (0, 1))


def quick(**settings):
    fixed = {"n_sweeps": 4, "n_chains": 1, "whitening": 1, "noise_cap": 30, "scaling": "none"}
    return BetaProcessClassifier(random_state=0, **fixed | settings)


def slabs(rng, n_rows):
    """Two classes that differ only along a thin, oblique direction."""
    y = np.arange(n_rows) % 2
    X = np.column_stack([0.03 * (rng.normal(size=n_rows) + 4 * y), rng.normal(size=(n_rows, 7))])
    return X @ np.linalg.qr(np.random.default_rng(0).normal(size=(8, 8)))[0], y


@pytest.mark.slow
def test_the_defaults_follow_a_boundary_that_the_control_cannot_and_say_how_sure_they_are():
    model, (X, y) = BetaProcessClassifier(n_chains=2, random_state=0).fit(*MOONS), NEW_MOONS
    assert model.score(X, y) > NoDictionaryControl(random_state=0).fit(*MOONS).score(X, y) + 0.05
    assert model.predict_proba(X).max(axis=1).mean() == pytest.approx(model.score(X, y), abs=0.04)


def test_the_chain_improves_a_small_dictionary():
    start, end = (quick(n_atoms_per_class=3, n_sweeps=n).fit(*MOONS) for n in (0, 16))
    assert end.trace_["log_joint"][0, -1] > start.trace_["log_joint"][0, 0] + 100


def test_the_plan_whitens_where_that_helps_and_gives_the_scores(rng):
    (X, y), new = slabs(rng, 120), slabs(rng, 200)
    model = quick(whitening=None, rule="dictionaries").fit(X, y)
    assert model.plan_.whitening == 30
    assert "Brier score on held-out rows (0: " in model.plan_.reasons["whitening"]
    assert model.plan_.reasons["noise_cap"] == "as given"
    assert model.score(*new) > quick(whitening=0, rule="dictionaries").fit(X, y).score(*new) + 0.1


def test_the_gaussians_count_where_the_classes_are_gaussian_unless_the_size_is_given(rng):
    (X, y), new = slabs(rng, 120), slabs(rng, 200)
    blended, alone = quick().fit(X, y), quick(n_atoms_per_class=60).fit(X, y)
    assert blended.rule_settings_["gaussian_weight"] > alone.rule_settings_["gaussian_weight"] == 0
    assert blended.score(*new) > max(0.93, alone.score(*new))
    alone.set_params(rule="blended", warm_start=True, n_sweeps=0).fit(X, y)
    assert_array_equal(alone.predict_proba(X), blended.predict_proba(X))


@pytest.mark.parametrize("n_features", [4, 40])
def test_the_embedding_is_the_formula_also_with_more_columns_than_rows(n_features):
    """:eq:`bpfa-embedding`"""
    (X, y), new = blobs(12, n_features), blobs(7, n_features)[0] + 1
    residuals = X - np.array([X[y == c].mean(axis=0) for c in y])
    V = n_features * residuals.T @ residuals / np.sum(residuals**2)
    W = fractional_matrix_power(np.eye(n_features) + 3 * V, -0.5)
    kappa = np.sqrt(0.5 * len(X) / np.sum((X @ W) ** 2))
    expected = np.column_stack([kappa * new @ W, np.full(7, np.sqrt(0.5))])
    assert_allclose(Training.of(X, y).embedding(3).apply(new), expected, atol=1e-10)


def test_the_probabilities_are_the_rule_applied_to_the_kept_draws(rng):
    """:eq:`bpfa-rule`"""
    X, y = slabs(rng, 61)
    model = quick(n_atoms_per_class=3, n_chains=2, rule="blended").fit(X, y)
    rule, Y = model._fitted, model.plan_.scaler.apply(X[:5])
    rows, settings = rule.embedding.apply(Y), model.rule_settings_
    scores = [[reference.class_score(rows, *each)[0] for each in draw] for draw in rule.draws]
    total = np.mean(scores, axis=0).T + settings["gaussian_weight"] * rule.gaussian.scores(Y)
    informed, doubt = softmax(total / settings["temperature"] + np.log([31, 30]), axis=1), 2 / 63
    assert len(rule.draws) == 4
    expected = (1 - doubt) * informed + doubt * np.array([31, 30]) / 61
    assert_allclose(model.predict_proba(X[:5]), expected)


def test_the_draws_are_in_the_units_of_x(rng):
    X, y = slabs(rng, 40)
    X = X * np.geomspace(1, 1e4, 8) + 50
    model = quick(n_sweeps=0, scaling="columns", whitening=5).fit(X[:-3], y[:-3])
    draw = {name: values[0, 0] for name, values in model.draws_.items()}
    atoms = model.mean_ + draw["components"][1, :18]
    assert_allclose(np.sort(atoms, axis=0), np.sort(X[:-3][y[:-3] == 1], axis=0))
    assert_allclose(draw["constants"][1], [1] * 18 + [0])
    noise = rng.normal(size=(20_000, 8)) / np.sqrt(model.trace_["lambda_y"][0, 0])
    in_units = model._fitted.embedding.whitened(noise, power=-1) * model.plan_.scaler.spread
    assert_allclose(draw["noise_std"], in_units.std(axis=0), rtol=0.03)


@pytest.mark.parametrize("whitening", [0, 1])
def test_gaps_are_integrated_out_in_fit_and_in_predict(whitening, rng):
    # Each column four times over, so that half of the cells still tell where a row lies.
    X, new = (np.tile(rows, 4) + rng.normal(0, 0.02, (200, 8)) for rows, _ in (MOONS, NEW_MOONS))
    X[rng.random(X.shape) < 0.1], new[rng.random(X.shape) < 0.4], new[0] = np.nan, np.nan, np.nan
    model = quick(whitening=whitening, n_chains=2, rule="dictionaries").fit(X, MOONS[1])
    probabilities = model.predict_proba(new)
    filled = np.where(np.isnan(new), model.mean_, new)
    assert model.score(new, NEW_MOONS[1]) > max(0.9, model.score(filled, NEW_MOONS[1]))
    assert_allclose(probabilities[0], 0.5)
    assert_allclose(model.predict_proba(new[7:8]), probabilities[7:8])
    assert_allclose(model.set_params(backend="reference").predict_proba(new[:3]), probabilities[:3])


@pytest.mark.parametrize("backend", ["cython", "reference"])
@pytest.mark.parametrize("whitening", [0, 1, 1e6])
@pytest.mark.parametrize("n_gaps", [3, 40, 100])
def test_a_wide_row_is_scored_on_just_the_features_that_it_has(backend, whitening, n_gaps, rng):
    """:eq:`bpfa-gaps`, whether each gap gets a direction or the row is shortened."""
    X, y = rng.normal(size=(10, 120)), np.arange(10) % 2
    rule = quick(whitening=whitening, rule="dictionaries").fit(X, y)._fitted
    row, missing = X[:1] / 11 + rng.normal(0, 0.02, 120), rng.permutation(120)[:n_gaps]
    embedded, columns = rule.embedding.apply(row), rule.embedding.whitened(np.eye(120)[missing])
    unseen = np.linalg.qr(np.c_[columns, np.zeros(n_gaps)].T).Q.T[None]
    by_draw = [
        [reference.class_score(embedded, *each, unseen)[0] for each in d] for d in rule.draws
    ]
    expected = np.mean(by_draw, axis=0).T
    row[0, missing] = np.nan
    found = dictionary_scores(row, rule.embedding, rule.draws, backend)
    assert_allclose(found, expected - expected.max(), rtol=1e-6)


@pytest.mark.parametrize("whitening", [0, 1])
def test_an_empty_row_column_or_class_is_borne(whitening):
    X, y = blobs(30)
    X[0], X[:, 1], X[y == 2] = np.nan, np.nan, np.nan
    model, new = quick(whitening=whitening).fit(X, y), blobs(30)[0]
    new[:, 1] = np.nan
    expected = model.predict_proba(new)
    assert_allclose(expected.sum(axis=1), 1)
    with pytest.warns(match="column 1"):
        assert_array_equal(model.predict_proba(np.nan_to_num(new, nan=1e9)), expected)
    with pytest.raises(ValueError, match="Nothing is observed"):
        model.fit(np.nan * X, y)


@pytest.mark.slow
def test_a_hundred_classes_with_more_columns_than_rows_and_a_class_of_one(rng):
    centres, y = rng.normal(size=(100, 120)), np.r_[np.arange(100), 1, 1, 2]
    X, new = (centres[y] + rng.normal(0, 0.3, (103, 120)) for _ in range(2))
    assert quick(n_sweeps=1, rule="dictionaries").fit(X, y).score(new, y) > 0.95


@pytest.mark.filterwarnings("ignore:The new rows lie far outside")
@pytest.mark.parametrize("case", ["all zeros", "only classes of one", "more columns than rows"])
def test_the_trials_and_the_blend_bear_awkward_data(case):
    X, y = awkward_data()[case]
    model = quick(n_sweeps=1, whitening=None).fit(X, y)
    assert_allclose(model.predict_proba(np.vstack([X, 1e6 + X])).sum(axis=1), 1)


def test_the_threads_change_nothing():
    fits = (quick(n_atoms_per_class=4, n_threads=n).fit(*blobs(30)) for n in (1, 3))
    assert_array_equal(*(each.predict_proba(blobs(1100)[0]) for each in fits))


@pytest.mark.parametrize(
    "parameter",
    [
        {"n_atoms_per_class": 1},
        {"n_atoms_per_class": 2.5},
        {"whitening": -1},
        {"whitening": np.nan},
        {"noise_cap": 0},
        {"noise_cap": "high"},
        {"rule": "linear"},
        {"scaling": "common"},
    ],
    ids=str,
)
def test_a_bad_parameter_is_named(parameter):
    with pytest.raises(ValueError, match=next(iter(parameter))):
        quick(**parameter).fit(*blobs())


def test_chains_that_cannot_fit_in_memory_are_refused(monkeypatch):
    monkeypatch.setattr("bayesdict.core.checks.memory_limit", lambda: 2**24)
    with pytest.raises(MemoryError, match="n_atoms_per_class"):
        quick(n_chains=10_000).fit(*blobs())


def test_the_commands_fit_and_use_it_on_a_file_with_a_gap(tmp_path, capsys):
    (X, y), data, saved = blobs(30), str(tmp_path / "data.csv"), str(tmp_path / "model")
    X[3, 2] = np.nan
    np.savetxt(data, np.c_[X, y], "%.4g", ",", header="a,b,c,d,label", comments="")
    options = "--model beta-process --atoms 3 --sweeps 2 --chains 1 --set whitening=0".split()
    assert main(["fit", data, "-o", saved, *options]) == 0
    assert "n_atoms_per_class  3: as given" in capsys.readouterr().err
    assert main(["predict", saved, data, "--label", "label"]) == 0
    assert "Accuracy: 100.0%" in capsys.readouterr().err
