"""The first step of a sweep: Φ, then Ψ. The routes are in atoms.pxd."""

cimport cython

from bayesdict.core.vectors cimport add_scaled, find_set
from bayesdict.jbdc._kernel.buffers cimport Buffers
from bayesdict.jbdc._kernel.channel cimport Usage, write_listed_residual
from bayesdict.jbdc._kernel.shares cimport share_out


def draw(Channel y, Channel h, prior, Stream stream, Py_ssize_t n_threads):
    """With gaps WᵀW would differ from feature to feature, so y then keeps its residuals."""
    cdef RowSums sums = RowSums(y.usage)
    if not y.observed:
        sums.add_channel(y)
    if h.width:
        sums.add_channel(h)
    if sums.n_channels:
        sums.reserve_overlaps()
        share_out(sum_over_rows, sums, n_threads)
    if y.observed:
        draw_from_residuals(y, prior.lambda_phi, stream)
    else:
        draw_from_sums(y, prior.lambda_phi, sums, 0, stream)
    if h.width:
        draw_from_sums(h, prior.lambda_psi, sums, sums.n_channels - 1, stream)


cdef struct Summed:  # One channel's part in the sums.
    Py_ssize_t width
    const double* rows            # IN (N, L)
    const double* active_weights  # IN
    double* weighted_rows         # IN/OUT (K, L) WᵀY


@cython.final
@cython.auto_pickle(False)
cdef class RowSums(Buffers):
    """The sums over rows that serve all the atoms, of one channel or both."""

    cdef Usage usage
    cdef Py_ssize_t n_channels
    cdef Summed channels[2]
    cdef double* overlaps         # (K, K, n_channels) WᵀW, in the upper half where `together`
    cdef unsigned char* together  # (K, K) whether some row uses both atoms

    def __init__(self, Usage usage):
        self.usage = usage

    cdef add_channel(self, Channel y):
        weighted_rows = self.floats(self.usage.n_atoms * y.width, zeroed=True)
        self.channels[self.n_channels] = Summed(y.width, y.rows, y.active_weights, weighted_rows)
        self.n_channels += 1

    cdef reserve_overlaps(self):
        cdef Py_ssize_t K = self.usage.n_atoms
        self.overlaps = self.floats(K * K * self.n_channels)
        self.together = <unsigned char*> self.allocate(K * K, zeroed=True)

    cdef void add_weighted_rows(self, Summed y, const unsigned char* mine) noexcept nogil:
        cdef const Py_ssize_t* starts = self.usage.starts
        cdef Py_ssize_t i, a, k, L = y.width
        for i in range(self.usage.n_rows):
            for a in range(starts[i], starts[i + 1]):
                k = self.usage.active[a]
                if mine[k]:
                    add_scaled(y.weighted_rows + k * L, L, y.rows + i * L, y.active_weights[a])

    cdef void add_overlaps(self, const unsigned char* mine) noexcept nogil:
        """Both channels at once, since their entries share a cache line."""
        cdef const Py_ssize_t* starts = self.usage.starts
        cdef const Py_ssize_t* active = self.usage.active
        cdef Py_ssize_t i, a, b, k, end, pair, K = self.usage.n_atoms, n = self.n_channels
        cdef const double* s = self.channels[0].active_weights
        cdef const double* t = self.channels[n - 1].active_weights
        cdef double* overlaps = self.overlaps
        cdef unsigned char* together = self.together
        for i in range(self.usage.n_rows):
            end = starts[i + 1]
            for a in range(starts[i], end):
                k = active[a]
                for b in range(a, end if mine[k] else a):
                    pair = k * K + active[b]
                    if not together[pair]:  # Zeroed on first use: most pairs may never meet.
                        together[pair] = together[active[b] * K + k] = True
                        overlaps[pair * n] = overlaps[pair * n + n - 1] = 0
                    overlaps[pair * n] += s[a] * s[b]
                    if n == 2:
                        overlaps[pair * n + 1] += t[a] * t[b]


cdef sum_over_rows(task, Py_ssize_t share, Py_ssize_t n_shares):
    """Even shares take the first channel's WᵀY, and odd ones the rest, each for some atoms.

    So one thread adds up each entry, in the order of the rows.
    """
    cdef RowSums sums = task
    cdef Py_ssize_t k, K = sums.usage.n_atoms, n_alike = (n_shares + 1 - share % 2) // 2
    mine = <unsigned char*> sums.allocate(K)
    with nogil:
        for k in range(K):
            mine[k] = k * n_alike // K == share // 2
        if share % 2 == 0:
            sums.add_weighted_rows(sums.channels[0], mine)
        if share % 2 == 1 or n_shares == 1:
            sums.add_overlaps(mine)
            if sums.n_channels == 2:
                sums.add_weighted_rows(sums.channels[1], mine)


cdef draw_from_sums(Channel y, double lambda_atom, RowSums sums, Py_ssize_t c, Stream stream):
    cdef Py_ssize_t k, n_partners, K = y.usage.n_atoms, L = y.width
    partners, factors = sums.integers(K), sums.floats(K)
    totals, normals = sums.floats(L), sums.floats(L)
    with nogil:
        for k in range(K):
            n_partners = find_set(sums.together + k * K, K, partners)
            draw_atom_from_sums(
                y, k, lambda_atom, sums.channels[c].weighted_rows + k * L, sums.overlaps + c,
                sums.n_channels, partners, n_partners, factors, totals, normals, stream,
            )


cdef draw_from_residuals(Channel y, double lambda_atom, Stream stream):
    cdef Usage usage = y.usage
    cdef Py_ssize_t i, a, k, N = usage.n_rows, K = usage.n_atoms, L = y.width
    cdef Buffers work = Buffers.__new__(Buffers)
    residuals, factors = work.floats(N * L), work.floats(K)
    # W by columns: atom k's rows and weights lie from starts[k] up to ends[k].
    starts, ends = work.integers(K + 1, zeroed=True), work.integers(K)
    users, user_weights = work.integers(usage.starts[N]), work.floats(usage.starts[N])
    ones, squares, totals = work.floats(L), work.floats(L), work.floats(L)
    normals, fall = work.floats(L), work.floats(L)
    with nogil:
        for a in range(L):
            ones[a] = 1
        for a in range(usage.starts[N]):
            starts[usage.active[a] + 1] += 1
        for k in range(K):
            ends[k] = starts[k]
            starts[k + 1] += starts[k]
        for i in range(N):
            write_listed_residual(y, i, factors, residuals + i * L)
            for a in range(usage.starts[i], usage.starts[i + 1]):
                k = usage.active[a]
                users[ends[k]], user_weights[ends[k]] = i, y.active_weights[a]
                ends[k] += 1
        for k in range(K):
            draw_atom_from_residuals(
                y, k, lambda_atom, users + starts[k], user_weights + starts[k], ends[k] - starts[k],
                ones, residuals, squares, totals, normals, fall, stream,
            )
