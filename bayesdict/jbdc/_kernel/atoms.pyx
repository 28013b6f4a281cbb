"""The first step of a sweep: Φ, then Ψ. The routes are in atoms.pxd."""

cimport cython

from bayesdict.core.vectors cimport add_scaled
from bayesdict.jbdc._kernel.buffers cimport Buffers
from bayesdict.jbdc._kernel.channel cimport Support, find_set, write_listed_residual
from bayesdict.jbdc._kernel.shares cimport share_out


def draw(Channel y, Channel h, prior, Stream stream, Py_ssize_t n_threads):
    """With gaps WᵀW would differ from feature to feature, so y then keeps its residuals."""
    cdef RowSums sums = RowSums(y.support)
    if not y.observed:
        sums.add_channel(y)
    if h.width:
        sums.add_channel(h)
    if sums.n_channels:
        sums.reserve_code_gram()
        share_out(sum_over_rows, sums, n_threads)
    if y.observed:
        draw_from_residuals(y, prior.lambda_phi, stream)
    else:
        draw_from_sums(y, prior.lambda_phi, sums, 0, stream)
    if h.width:
        draw_from_sums(h, prior.lambda_psi, sums, sums.n_channels - 1, stream)


cdef struct ChannelSums:  # One channel's part in the sums.
    Py_ssize_t width
    const double* rows            # IN (N, L)
    const double* active_weights  # IN
    double* weighted_rows         # IN/OUT (K, L) WᵀY


@cython.final
@cython.auto_pickle(False)
cdef class RowSums(Buffers):
    """The sums over rows that serve all the atoms, of one channel or both."""

    cdef Support support
    cdef Py_ssize_t n_channels
    cdef ChannelSums channels[2]
    cdef double* code_gram        # (K, K, n_channels) WᵀW, in the upper half where `co_occur`
    cdef unsigned char* co_occur  # (K, K) whether some row uses both atoms

    def __init__(self, Support support):
        self.support = support

    cdef add_channel(self, Channel y):
        weighted_rows = self.floats(self.support.n_atoms * y.width, zeroed=True)
        self.channels[self.n_channels] = ChannelSums(
            y.width, y.rows, y.active_weights, weighted_rows
        )
        self.n_channels += 1

    cdef reserve_code_gram(self):
        cdef Py_ssize_t K = self.support.n_atoms
        self.code_gram = self.floats(K * K * self.n_channels)
        self.co_occur = <unsigned char*> self.allocate(K * K, zeroed=True)

    cdef void add_weighted_rows(self, ChannelSums y, const unsigned char* in_share) noexcept nogil:
        cdef const Py_ssize_t* starts = self.support.starts
        cdef Py_ssize_t i, a, k, L = y.width
        for i in range(self.support.n_rows):
            for a in range(starts[i], starts[i + 1]):
                k = self.support.active[a]
                if in_share[k]:
                    add_scaled(y.weighted_rows + k * L, L, y.rows + i * L, y.active_weights[a])

    cdef void add_code_gram(self, const unsigned char* in_share) noexcept nogil:
        """Both channels at once, since their entries share a cache line."""
        cdef const Py_ssize_t* starts = self.support.starts
        cdef const Py_ssize_t* active = self.support.active
        cdef Py_ssize_t i, a, b, k, end, pair, K = self.support.n_atoms, n = self.n_channels
        cdef const double* s = self.channels[0].active_weights
        cdef const double* t = self.channels[n - 1].active_weights
        cdef double* code_gram = self.code_gram
        cdef unsigned char* co_occur = self.co_occur
        for i in range(self.support.n_rows):
            end = starts[i + 1]
            for a in range(starts[i], end):
                k = active[a]
                if not in_share[k]:
                    continue
                for b in range(a, end):
                    pair = k * K + active[b]
                    if not co_occur[pair]:  # Zeroed on first use: most pairs may never meet.
                        co_occur[pair] = co_occur[active[b] * K + k] = True
                        code_gram[pair * n] = code_gram[pair * n + n - 1] = 0
                    code_gram[pair * n] += s[a] * s[b]
                    if n == 2:
                        code_gram[pair * n + 1] += t[a] * t[b]


cdef sum_over_rows(task, Py_ssize_t share, Py_ssize_t n_shares):
    """Even shares take the first channel's WᵀY, and odd ones the rest, each for some atoms.

    So one thread adds up each entry, in the order of the rows.
    """
    cdef RowSums sums = task
    cdef Py_ssize_t k, K = sums.support.n_atoms
    cdef bint is_odd = share % 2
    cdef Py_ssize_t n_alike = (n_shares + 1 - is_odd) // 2  # The shares that are odd, or even, too.
    in_share = <unsigned char*> sums.allocate(K)
    with nogil:
        for k in range(K):
            in_share[k] = k * n_alike // K == share // 2
        if not is_odd:
            sums.add_weighted_rows(sums.channels[0], in_share)
        if is_odd or n_shares == 1:
            sums.add_code_gram(in_share)
            if sums.n_channels == 2:
                sums.add_weighted_rows(sums.channels[1], in_share)


cdef draw_from_sums(Channel y, double lambda_atom, RowSums sums, Py_ssize_t c, Stream stream):
    cdef Py_ssize_t k, n_partners, K = y.support.n_atoms, L = y.width
    partners = sums.integers(K)
    factors = sums.floats(K)
    totals = sums.floats(L)
    normals = sums.floats(L)
    with nogil:
        for k in range(K):
            n_partners = find_set(sums.co_occur + k * K, K, partners)
            draw_atom_from_sums(
                y, k, lambda_atom, sums.channels[c].weighted_rows + k * L, sums.code_gram + c,
                sums.n_channels, partners, n_partners, factors, totals, normals, stream,
            )


cdef struct Columns:  # W by columns. Atom k's entries lie from starts[k] up to starts[k + 1].
    Py_ssize_t* starts
    Py_ssize_t* rows
    double* weights


cdef Columns columns_of(Channel y, Buffers work):
    """A counting sort of the active weights by their atom."""
    cdef Support support = y.support
    cdef Py_ssize_t i, a, k, K = support.n_atoms, n_active = support.starts[support.n_rows]
    starts = work.integers(K + 1, zeroed=True)
    next_place = work.integers(K)
    rows = work.integers(n_active)
    weights = work.floats(n_active)
    for a in range(n_active):
        starts[support.active[a] + 1] += 1
    for k in range(K):
        next_place[k] = starts[k]
        starts[k + 1] += starts[k]
    for i in range(support.n_rows):
        for a in range(support.starts[i], support.starts[i + 1]):
            k = support.active[a]
            rows[next_place[k]] = i
            weights[next_place[k]] = y.active_weights[a]
            next_place[k] += 1
    return Columns(starts, rows, weights)


cdef draw_from_residuals(Channel y, double lambda_atom, Stream stream):
    cdef Py_ssize_t i, j, k, first, N = y.support.n_rows, K = y.support.n_atoms, L = y.width
    cdef Buffers work = Buffers.__new__(Buffers)
    cdef Columns W = columns_of(y, work)
    residuals = work.floats(N * L)
    factors = work.floats(K)
    ones = work.floats(L)
    squares = work.floats(L)
    totals = work.floats(L)
    normals = work.floats(L)
    atom_change = work.floats(L)
    with nogil:
        for j in range(L):
            ones[j] = 1
        for i in range(N):
            write_listed_residual(y, i, factors, residuals + i * L)
        for k in range(K):
            first = W.starts[k]
            draw_atom_from_residuals(
                y, k, lambda_atom, W.rows + first, W.weights + first, W.starts[k + 1] - first,
                ones, residuals, squares, totals, normals, atom_change, stream,
            )
