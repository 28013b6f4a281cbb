from scipy.sparse import csr_array

from bayesdict.core.arrays import Floats

def orthogonal_matching_pursuit(
    rows: Floats,
    atoms: Floats,
    n_nonzero: int,
    n_threads: int | None = 1,
    *,
    threshold: float = 0.0,
) -> csr_array: ...
