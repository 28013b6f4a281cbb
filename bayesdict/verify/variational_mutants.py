"""The variational planted bugs, each a row for mutants.py: target, mistake, old text, new text."""

ROWS = (
    (
        "stick_factors",
        "a stick counts its own rows among those that pass it",
        "counts[k + 1 :].sum()",
        "counts[k:].sum()",
    ),
    (
        "expected_log_weights",
        "the logarithm of a stick's mean in place of the mean of its logarithm",
        "digamma(sticks.T) - digamma(sticks.sum(axis=1))",
        "np.log(sticks.T) - np.log(sticks.sum(axis=1))",
    ),
    ("variance_estimate", "the spread of q(μ) is left out of σ²", " + 1 / precisions", ""),
    (
        "responsibilities",
        "the hinge's multiplier is all or nothing",
        "if slope(most) >= 0:",
        "if True:",
    ),
    (
        "variational descent",
        "the last saddle step is kept in place of the best",
        "if cost < lowest:",
        "if True:",
    ),
)
