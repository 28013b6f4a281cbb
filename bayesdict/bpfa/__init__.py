"""A dictionary for each class: beta process factor analysis, C times over, with one noise level.

The files, in reading order:

1. ``model``: the joint density, and the density of a new row with its support.
2. ``reference``: the sweep, which is JBDC's on each class, and the class score, in plain NumPy.
3. ``conditionals``: the shared λ_y and the class score, compiled. The formulas are in
   conditionals.pxd.
4. ``sweep``: the same sweep, on JBDC's compiled one.
5. ``start``: the default prior and the first state.
6. ``chain``: the trace and the kept draws.
"""
