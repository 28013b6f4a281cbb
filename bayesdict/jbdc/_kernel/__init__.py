"""How the compiled sweep finds, cheaply, the sums that the formulas of conditionals.pxd need.

docs/jbdc/kernel.rst walks here from ``reference.sweep``. Read the files in this order:

1. channel.pxd: either half of the model, the list of active weights, and a row's residual.
2. atoms.pxd: the two routes to the atoms.
3. codes.pxd: the routes through one row's z, s and t. chunk.pyx makes what they read.
4. hyperparameters.pyx: π and the precisions.
5. trace.pyx: what the chain records.

Beside each .pxd, a .pyx of the same name makes the buffers, chooses the route and runs the threads.
buffers.pyx and shares.pyx are plumbing, for memory and for threads.

A buffer is marked IN if it is only read, OUT if it is only written, IN/OUT if it is updated, and
WORK if it carries nothing in or out.
"""
