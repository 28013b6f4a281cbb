"""The bookkeeping behind the compiled sweep. It holds no formula of the model.

1. ``clusters``: storage for clusters that are born and die, which M2DPM shares.
2. ``classifier``: the matrices of η's conditional, which M2DPM also shares.
3. ``proposal``: the split-merge move's proposal for a classifier.
4. ``split_merge``: that move.
"""
