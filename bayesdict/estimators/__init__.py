"""The scikit-learn estimators. They stand on the models' folders, which know nothing of them.

Every ``fit`` reads as plan, start, run, summarise. In reading order:

1. ``inputs`` and ``mixins``: checking X and y, and what else scikit-learn asks.
2. ``plan``: the frozen record of what was chosen from the data, and why.
3. ``scaling`` and ``scaler``: which scaling, and applying it.
4. ``sampling``: running chains, with warm starts and checkpoints.
5. ``gaussians``, ``densities``, ``gaussian_rule`` and ``calibration``: the rule that several models
   share. Its trials show their progress through ``stages``.
6. ``jbdc``, ``bpfa`` and ``mixtures``: the families, each with its plan, classes and file schema.
"""
