"""The mathematics at work. test_numpy_and_scipy_alone.py runs this where little else exists."""

import pkgutil
import threading
from importlib import import_module
from importlib.util import find_spec

import numpy as np
from scipy import stats


def refuse_thread(thread):
    raise RuntimeError("can't start new thread")


def import_the_mathematics():
    for module in pkgutil.iter_modules(import_module("bayesdict.core").__path__):
        import_module(f"bayesdict.core.{module.name}")
    for model in "jbdc", "bpfa", "isvm", "m2dpm", "variational":
        import_module(f"bayesdict.{model}.reference")


def run_the_samplers():
    from bayesdict import core, isvm, jbdc

    rng = np.random.default_rng(0)
    labels = np.arange(12) % 2
    X = rng.normal(size=(12, 3)) + labels[:, None]
    gaps = np.where(rng.random(X.shape) < 0.1, np.nan, X)
    for rows in X, gaps:
        for scheme in jbdc.model.SCHEMES:
            for classes in labels, None:
                *_, state = jbdc.sample(rows, classes, 4, None, 2, scheme, "reference", seed=0)
                assert np.isfinite(state.phi).all()
    for rows in X, rng.normal(size=(12, 30)):
        prior = isvm.Prior(isvm.families.Gaussian.for_data(rows))
        *_, state = isvm.sample(rows, labels, prior, 3, "reference", seed=0)
        assert np.isfinite(state.eta).all()
    rows = rng.normal(size=(300, 3))  # Several chunks, which threads would share.
    codes = core.orthogonal_matching_pursuit(rows, np.eye(3), 3, None, backend="reference")
    np.testing.assert_allclose(codes.toarray(), rows)


def run_the_checks():
    """On x ~ N(0, 1) and y ~ N(x, 1), whose posterior is N(y / 2, 1 / 2)."""
    from bayesdict import verify

    def simulate(rng):
        x = rng.normal()
        return {"x": x}, rng.normal(x, size=1)

    def log_joint(state, y):
        return -(state["x"] ** 2 + (y[0] - state["x"]) ** 2) / 2

    def conditional(state, y):
        return stats.norm(y[0] / 2, 0.5**0.5)

    def draw(state, y, rng):
        state["x"] = rng.normal(y[0] / 2, 0.5**0.5)

    def sample(y, rng):
        return [{"x": x} for x in rng.normal(y[0] / 2, 0.5**0.5, size=19)]

    def maximise(state, y):
        state["x"] = y[0] / 2

    def split_or_merge(z, rng):
        return np.array([0, rng.integers(2)])

    def summaries(state, y):
        return state

    cases = [simulate(np.random.default_rng(0))]
    verify.check_conditional(log_joint, conditional, "x", cases).assert_passed()
    verify.check_sampler(simulate, {"x": draw}).assert_passed()
    verify.check_invariance(simulate, draw, summaries, n_replicates=200).assert_passed()
    verify.check_calibration(simulate, sample, summaries).assert_passed()
    verify.check_partitions(lambda z: 0.0, split_or_merge, 2, 2000).assert_passed()
    verify.check_descent(lambda *case: -log_joint(*case), {"x": maximise}, cases).assert_passed()


if __name__ == "__main__":
    assert not any(map(find_spec, ["joblib", "psutil", "sklearn", "threadpoolctl", "tqdm"]))
    threading.Thread.start = refuse_thread
    import_the_mathematics()
    run_the_samplers()
    run_the_checks()
