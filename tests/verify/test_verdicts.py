"""check_sampler on the right samplers that are easily blamed, and wrong ones that easily pass."""

from itertools import count

import numpy as np
import pytest
from scipy.special import ndtr, ndtri

from bayesdict.verify import check_sampler

N = 3


def check(*arguments, **options):
    return check_sampler(*arguments, **{"effort": 0.25} | options)


def simulate(rng, rate=2.0):
    """A normal sample whose mean's prior shares its precision."""
    tau = rng.gamma(1.5, 1 / rate)
    mu = rng.normal(0, (4 * tau) ** -0.5)
    return {"mu": mu, "tau": tau}, rng.normal(mu, tau**-0.5, N)


def log_joint(state, y):
    mu, tau = state["mu"], state["tau"]
    return {
        "tau_prior": 0.5 * np.log(tau) - 2 * tau,
        "mu_prior": np.log(tau) / 2 - 2 * tau * mu**2,
        "likelihood": np.log(tau) / 2 - tau * (y - mu) ** 2 / 2,
    }


def draw_mu(state, y, rng):
    state["mu"] = rng.normal(y.sum() / (N + 4), ((N + 4) * state["tau"]) ** -0.5)


def draw_tau(state, y, rng, shape=1.5, rate=2.0):
    squares = 4 * state["mu"] ** 2 + np.sum((y - state["mu"]) ** 2)
    state["tau"] = rng.gamma(shape + (N + 1) / 2) / (rate + squares / 2)


def draw_tau_collapsed(state, y, rng, n=N):
    state["tau"] = rng.gamma(1.5 + n / 2) / (2 + (y @ y - y.sum() ** 2 / (N + 4)) / 2)


def test_a_collapsed_step_passes_if_the_next_draws_what_it_left_out():
    report = check(simulate, {"tau": draw_tau_collapsed, "mu": draw_mu})
    assert report.status == "pass"
    assert "tau only if followed by mu" in report.summary


def test_the_other_order_fails_and_is_named():
    report = check(simulate, {"mu": draw_mu, "tau": draw_tau_collapsed})
    assert (report.status, report.blamed) == ("fail", ["tau"])
    assert report.summary == "wrong order: tau must be followed by mu"


def test_a_wrong_collapsed_step_is_not_acquitted_by_its_follower():
    steps = {"tau": lambda *given: draw_tau_collapsed(*given, n=N + 1), "mu": draw_mu}
    report = check(simulate, steps)
    assert report.blamed == ["tau"]
    assert "order" not in report.summary


def test_a_right_collapsed_step_is_not_blamed_for_a_wrong_follower():
    def too_wide(state, y, rng):
        state["mu"] = rng.normal(y.sum() / (N + 4), state["tau"] ** -0.5)

    report = check(simulate, {"tau": draw_tau_collapsed, "mu": too_wide})
    assert report.blamed == ["mu"]
    assert "mend mu first" in report.steps["tau"].summary


def layers(rng):
    """x lies between two standard normal unknowns and the data."""
    a, b = rng.normal(size=2)
    x = rng.normal(a + b)
    return {"a": a, "b": b, "x": x}, rng.normal(x)


def layer_steps(prior_precision):
    def without_x(own, other):
        precision = prior_precision + 1 / 2
        return lambda s, y, rng: {own: rng.normal((y - s[other]) / 2 / precision, precision**-0.5)}

    def draw_x(s, y, rng):
        s["x"] = rng.normal((s["a"] + s["b"] + y) / 2, 0.5**0.5)

    return {"a": without_x("a", "b"), "b": without_x("b", "a"), "x": draw_x}


def test_two_collapsed_steps_in_a_row_pass_under_a_tame_prior():
    def over_flat(state):
        return -(state["a"] ** 2 + state["b"] ** 2) / 2

    assert check(layers, layer_steps(0), log_prior_ratio=over_flat).status == "pass"


def test_a_step_that_reads_the_stale_value_is_never_endorsed():
    def b_given_x(s, y, rng):
        s["b"] = rng.normal((s["x"] - s["a"]) / 2, 0.5**0.5)

    assert check(layers, layer_steps(1)).status == "pass"
    report = check(layers, layer_steps(1) | {"b": b_given_x}, effort=0.1)
    assert report.status != "pass"
    assert "wrong order" in report.summary or "put x before b" in report.summary


def over_improper(state):
    """The prior of ``simulate``, over 1/τ."""
    return 1.5 * np.log(state["tau"]) - 2 * state["tau"]


@pytest.mark.parametrize(("shape", "status"), [(0, "pass"), (0.5, "fail")])
def test_an_improper_prior_is_checked_through_a_tame_one(shape, status):
    def improper_joint(state, y):
        return log_joint(state, y) | {"tau_prior": -np.log(state["tau"])}

    steps = {"tau": lambda *given: draw_tau(*given, shape=shape, rate=0)}
    report = check(simulate, steps, improper_joint, log_prior_ratio=over_improper, effort=0.5)
    assert report.status == status
    assert ("wrong, or not reversible" in report.summary) == (status == "fail")
    assert "disagree" not in report.summary


def test_too_few_accepted_moves_are_inconclusive():
    def narrow(rng):
        x = rng.normal(0, 0.005)
        return {"x": x}, rng.normal(x)

    steps = {"x": lambda state, y, rng: {"x": rng.normal(y)}}
    report = check(narrow, steps, log_prior_ratio=lambda state: -((state["x"] / 0.005) ** 2) / 2)
    assert report.status == "inconclusive"
    assert "accepts only" in report.summary


def test_an_overflow_in_simulate_is_named_with_its_remedy():
    def vague(rng):
        tau = rng.gamma(1e-3, 1e3)
        mu, *noise = rng.normal(size=N + 1) / np.sqrt(tau)
        return {"mu": mu / 2, "tau": tau}, mu / 2 + np.array(noise)

    report = check(vague, {"tau": lambda *given: draw_tau(*given, shape=1e-3, rate=1e-3)})
    assert (report.status, report.blamed) == ("inconclusive", [])
    assert "simulate overflows" in report.summary
    assert "log_prior_ratio" in report.summary


def test_a_wrong_simulate_is_told_from_a_wrong_step():
    def scale_for_rate(rng):
        return simulate(rng, rate=0.5)

    report = check(scale_for_rate, {"tau": draw_tau}, log_joint)
    assert (report.status, report.blamed) == ("fail", [])
    assert "simulate and log_joint disagree" in report.summary
    assert "or else simulate is wrong" in check(scale_for_rate, {"tau": draw_tau}).summary
    wrong_step = {"tau": lambda *given: draw_tau(*given, rate=0.5)}
    assert check(simulate, wrong_step, log_joint).summary == "wrong: tau"


def test_simulate_agrees_with_a_joint_of_shares_labels_and_a_bound_that_it_leaves_unsaid():
    def draw(rng):
        shares = rng.dirichlet([2, 3, 4])
        state = {"shares": shares, "z": rng.choice(3, 2, p=shares), "x": rng.random()}
        return state, rng.normal(state["z"] + state["x"])

    def joint(state, y):
        counts = np.bincount(state["z"], minlength=3)
        squares = np.sum((y - state["z"] - state["x"]) ** 2)
        return (counts + np.arange(1, 4)) @ np.log(state["shares"]) - squares / 2

    def draw_x(state, y, rng):
        mean = np.mean(y - state["z"])
        ends = ndtr((np.array([0, 1]) - mean) * 2**0.5)
        state["x"] = mean + ndtri(rng.uniform(*ends)) / 2**0.5

    report = check(draw, {"x": draw_x}, joint)
    assert report.status == "pass"
    assert "disagree" not in report.summary


def with_rare_nan(state, rng, chance):
    return state | {"spare": np.nan if rng.random() < chance else 1.0 + rng.random()}


@pytest.mark.parametrize(
    ("in_simulate", "in_step", "status"),
    [(7e-4, 7e-4, "pass"), (0, 2e-3, "fail"), (0, 0.1, "fail")],
)
def test_a_nan_is_a_fault_only_if_exact_draws_lack_it(in_simulate, in_step, status):
    def draw(rng):
        state, y = simulate(rng)
        return with_rare_nan(state, rng, in_simulate), y

    def step(state, y, rng):
        draw_mu(state, y, rng)
        return with_rare_nan(state, rng, in_step)

    assert check(draw, {"mu": step}, effort=0.5).status == status


class Key:
    """Like a JAX key, it refuses to be an array."""

    def __init__(self, seed):
        self.seed = seed

    def __array__(self, *_):
        raise TypeError("no array")


def test_a_key_in_the_state_is_ignored_and_counts_as_randomness():
    def draw(rng):
        state, y = simulate(rng)
        return state | {"key": Key(rng.integers(2**62))}, y

    def step(state, y, rng):
        own = np.random.default_rng(state["key"].seed)
        draw_mu(state, y, own)
        state["key"] = Key(own.integers(2**62))

    with pytest.raises(ValueError, match=r"ignore=\['key'\]"):
        check(draw, {"mu": step})
    assert check(draw, {"mu": step}, ignore=["key"]).status == "pass"


def test_book_keeping_is_named_and_can_be_ignored():
    def draw(rng):
        state, y = simulate(rng)
        return state | {"trace": [state["mu"]]}, y

    def step(state, y, rng):
        draw_mu(state, y, rng)
        state["trace"].append(state["mu"])

    assert "pass ignore=['trace']" in str(check(draw, {"mu": step}))
    assert check(draw, {"mu": step}, ignore=["trace"]).status == "pass"


def test_a_step_that_renumbers_labels_is_pointed_to_summaries():
    def draw(rng):
        state = {"means": rng.normal(size=2), "z": rng.integers(2, size=4)}
        return state, rng.normal(state["means"][state["z"]])

    def sort(state, y, rng):
        if state["means"][0] > state["means"][1]:
            return {"means": state["means"][::-1], "z": 1 - state["z"]}

    assert "pass summaries" in str(check(draw, {"sort": sort}))


def test_a_step_with_no_randomness_needs_another_that_draws_its_field():
    def reflect(state, y, rng):
        state["mu"] = 2 * y.sum() / (N + 4) - state["mu"]

    alone = check(simulate, {"reflect": reflect})
    assert alone.status == "inconclusive"
    assert "no randomness" in alone.summary
    assert check(simulate, {"reflect": reflect, "mu": draw_mu}).status == "pass"


def test_a_whole_sweep_names_the_fields_that_moved():
    def sweep(state, y, rng):
        state["tau"] *= 2
        state["mu"] += 0.5

    result = check(simulate, {"sweep": sweep}).steps["sweep"]
    assert result.evidence["moved"] == ["mu", "tau"]
    assert result.summary.endswith("it shows in mu, tau")


def test_more_effort_sees_a_smaller_shift():
    few, many = (check(simulate, {"mu": draw_mu}, effort=effort) for effort in (0.25, 1))
    shifts = [report.steps["mu"].evidence["visible_shift"] for report in (few, many)]
    assert many.steps["mu"].evidence["n_replicates"] >= 4096
    assert shifts[1] == pytest.approx(shifts[0] / 2, rel=0.25)
    assert many.summary.startswith(f"no shift above {shifts[1]:.2g} sd was seen")


def test_a_single_nan_is_shown_but_proves_nothing():
    calls = count()

    def step(state, y, rng):
        draw_mu(state, y, rng)
        return state | {"mu": np.nan} if next(calls) == 50 else None

    report = check(simulate, {"mu": step}, effort=0.1)
    assert report.status == "inconclusive"
    assert "in 1 of" in report.summary
