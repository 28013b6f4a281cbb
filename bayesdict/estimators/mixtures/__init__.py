"""The mixtures of linear classifiers. Begin at ``gibbs`` or ``m2dpm``.

Each ``fit`` makes its choices in ``plan``, and leaves its results to ``base``. The two that descend
share ``starts``.
"""
