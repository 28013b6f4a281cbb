"""The loops and storage behind the compiled sweep. They call the formulas in the .pxd files.

1. ``clusters``: storage for clusters that are born and die, which M2DPM shares; the step for μ.
2. ``classifier``: the step for ω and η. M2DPM shares its matrices.
3. ``assignments``: the step for z.
4. ``deal``: dealing rows to two halves, for both split-merge moves.
5. ``split_merge``: the cheap move.
6. ``informed`` and ``proposal``: the informed move, and Newton's method for its classifiers.
"""
