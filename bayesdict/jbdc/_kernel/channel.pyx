"""The way into the kernel. Its loops check no bounds, so every shape is checked here."""

from bayesdict.jbdc._kernel.buffers import FLAG, FLOAT, INTEGER
from bayesdict.jbdc.model import check_n_atoms

cimport cython

from bayesdict.core.vectors cimport find_set
from bayesdict.jbdc._kernel.shares cimport share_out


def channels_of(state, data, n_threads):
    """The channels y and h, which write to the state's own arrays."""
    cdef Usage usage = usage_of(state, data)
    cdef Py_ssize_t N = usage.n_rows, K = usage.n_atoms, C = usage.n_classes
    cdef Channel y = channel(usage, data.Y.shape[1]), h = channel(usage, data.H.shape[1])
    if y.width == 0:
        raise ValueError("data.Y needs at least one column.")
    y.rows = <double*> usage.read("data.Y", data.Y, FLOAT, N, y.width)
    h.rows = <double*> usage.read("data.H", data.H, FLOAT, N, h.width)
    y.atoms = <double*> usage.write("state.phi", state.phi, FLOAT, K, y.width)
    h.atoms = <double*> usage.write("state.psi", state.psi, FLOAT, K, h.width)
    y.weights = <double*> usage.write("state.s", state.s, FLOAT, N, K)
    h.weights = <double*> usage.write("state.t", state.t, FLOAT, N, K)
    y.lambda_weight = <double*> usage.write("state.lambda_s", state.lambda_s, FLOAT, C)
    h.lambda_weight = <double*> usage.write("state.lambda_t", state.lambda_t, FLOAT, C)
    y.lambda_noise, h.lambda_noise = state.lambda_y, state.lambda_h
    if data.observed is not None:
        y.observed = <unsigned char*> usage.read("data.observed", data.observed, FLAG, N, y.width)
    share_out(list_active, (y, h), n_threads)
    return y, h


cdef Usage usage_of(state, data):
    cdef Py_ssize_t i, N = len(data.Y), K = len(state.phi), C = data.n_classes
    if K < 2:
        check_n_atoms(K)
    if not 0 < N == len(data.labels) == len(data.H):
        raise ValueError("data.Y, data.H and data.labels must have the same number of rows, not 0.")
    cdef Usage usage = Usage.__new__(Usage)
    usage.n_rows, usage.n_atoms, usage.n_classes = N, K, C
    usage.z = <unsigned char*> usage.write("state.z", state.z, FLAG, N, K)
    usage.logit_pi = <double*> usage.write("state.logit_pi", state.logit_pi, FLOAT, C, K)
    usage.labels = <Py_ssize_t*> usage.read("data.labels", data.labels, INTEGER, N)
    usage.class_sizes = count_classes(usage, usage.labels, N, C)
    usage.starts = usage.integers(N + 1, zeroed=True)
    for i in range(N):
        usage.starts[i + 1] = usage.starts[i] + count_set(usage.z + i * K, K)
    usage.active = usage.integers(usage.starts[N])
    return usage


cdef Channel channel(Usage usage, Py_ssize_t width):
    cdef Py_ssize_t N = usage.n_rows
    cdef Channel y = Channel.__new__(Channel)
    y.usage, y.width, y.active_weights = usage, width, usage.floats(usage.starts[N] if width else 0)
    y.residual_squares = usage.floats(N, zeroed=True)
    y.active_squares, y.weight_squares = usage.floats(N, zeroed=True), usage.floats(N, zeroed=True)
    return y


cdef inline Py_ssize_t count_set(const unsigned char* flags, Py_ssize_t length) noexcept nogil:
    cdef Py_ssize_t j
    cdef unsigned int count = 0
    for j in range(length):
        count += flags[j] & 1
    return count


cdef list_active(channels, Py_ssize_t share, Py_ssize_t n_shares):
    """Gather one share of the rows' active weights, so that later steps need not hunt for them."""
    cdef Channel y = channels[0], h = channels[1]
    cdef Usage usage = y.usage
    cdef Py_ssize_t i, a, place, N = usage.n_rows, K = usage.n_atoms
    cdef Py_ssize_t* found = usage.integers(K)
    with nogil:
        for i in range(N * share // n_shares, N * (share + 1) // n_shares):
            find_set(usage.z + i * K, K, found)
            for a in range(usage.starts[i + 1] - usage.starts[i]):
                place = usage.starts[i] + a
                usage.active[place] = found[a]
                y.active_weights[place] = y.weights[i * K + found[a]]
                if h.width:
                    h.active_weights[place] = h.weights[i * K + found[a]]


@cython.final
@cython.auto_pickle(False)
cdef class Usage(Buffers):
    """Its fields are in channel.pxd."""


@cython.final
@cython.auto_pickle(False)
cdef class Channel:
    """Its fields are in channel.pxd."""
