"""The way into the kernel. Its loops check no bounds, so every shape is checked here."""

from bayesdict.jbdc._kernel.buffers import FLAG, FLOAT, INTEGER
from bayesdict.jbdc.model import check_n_atoms

cimport cython

from bayesdict.jbdc._kernel.shares cimport share_out


def channels_of(state, data, n_threads):
    """The channels y and h, which write to the state's own arrays."""
    cdef Support support = support_of(state, data)
    cdef Py_ssize_t N = support.n_rows, K = support.n_atoms, C = support.n_classes
    cdef Channel y = channel(support, data.Y.shape[1])
    cdef Channel h = channel(support, data.H.shape[1])
    if y.width == 0:
        raise ValueError("data.Y needs at least one column.")
    y.rows = <double*> support.read("data.Y", data.Y, FLOAT, N, y.width)
    h.rows = <double*> support.read("data.H", data.H, FLOAT, N, h.width)
    y.atoms = <double*> support.write("state.phi", state.phi, FLOAT, K, y.width)
    h.atoms = <double*> support.write("state.psi", state.psi, FLOAT, K, h.width)
    y.weights = <double*> support.write("state.s", state.s, FLOAT, N, K)
    h.weights = <double*> support.write("state.t", state.t, FLOAT, N, K)
    y.lambda_weight = <double*> support.write("state.lambda_s", state.lambda_s, FLOAT, C)
    h.lambda_weight = <double*> support.write("state.lambda_t", state.lambda_t, FLOAT, C)
    y.lambda_noise = state.lambda_y
    h.lambda_noise = state.lambda_h
    if data.observed is not None:
        mask = support.read("data.observed", data.observed, FLAG, N, y.width)
        y.observed = <unsigned char*> mask
    share_out(list_active, (y, h), n_threads)
    return y, h


cdef Support support_of(state, data):
    cdef Py_ssize_t i, N = len(data.Y), K = len(state.phi), C = data.n_classes
    if K < 2:
        check_n_atoms(K)
    if not 0 < N == len(data.labels) == len(data.H):
        raise ValueError("data.Y, data.H and data.labels must have the same number of rows, not 0.")
    cdef Support support = Support.__new__(Support)
    support.n_rows = N
    support.n_atoms = K
    support.n_classes = C
    support.z = <unsigned char*> support.write("state.z", state.z, FLAG, N, K)
    support.logit_pi = <double*> support.write("state.logit_pi", state.logit_pi, FLOAT, C, K)
    support.labels = <Py_ssize_t*> support.read("data.labels", data.labels, INTEGER, N)
    support.class_sizes = count_classes(support, support.labels, N, C)
    support.starts = support.integers(N + 1, zeroed=True)
    for i in range(N):
        support.starts[i + 1] = support.starts[i] + count_set(support.z + i * K, K)
    support.active = support.integers(support.starts[N])
    return support


cdef Channel channel(Support support, Py_ssize_t width):
    cdef Py_ssize_t N = support.n_rows
    cdef Channel y = Channel.__new__(Channel)
    y.support = support
    y.width = width
    y.active_weights = support.floats(support.starts[N] if width else 0)
    y.residual_squares = support.floats(N, zeroed=True)
    y.active_squares = support.floats(N, zeroed=True)
    y.weight_squares = support.floats(N, zeroed=True)
    return y


cdef inline Py_ssize_t count_set(const unsigned char* flags, Py_ssize_t length) noexcept nogil:
    cdef Py_ssize_t j
    cdef unsigned int count = 0
    for j in range(length):
        count += flags[j] == 1
    return count


cdef list_active(channels, Py_ssize_t share, Py_ssize_t n_shares):
    """Gather one share of the rows' active weights, so that later steps need not hunt for them."""
    cdef Channel y = channels[0], h = channels[1]
    cdef Support support = y.support
    cdef Py_ssize_t i, a, k, N = support.n_rows, K = support.n_atoms
    cdef Py_ssize_t first_row = N * share // n_shares
    cdef Py_ssize_t end_row = N * (share + 1) // n_shares
    with nogil:
        for i in range(first_row, end_row):
            find_set(support.z + i * K, K, support.active + support.starts[i])
            for a in range(support.starts[i], support.starts[i + 1]):
                k = support.active[a]
                y.active_weights[a] = y.weights[i * K + k]
                if h.width:
                    h.active_weights[a] = h.weights[i * K + k]


@cython.final
@cython.auto_pickle(False)
cdef class Support(Buffers):
    """Its fields are in channel.pxd."""


@cython.final
@cython.auto_pickle(False)
cdef class Channel:
    """Its fields are in channel.pxd."""
