"""The second step of a sweep: z, s and t, in chunks of rows. The routes are in codes.pxd."""

import numpy as np

from bayesdict.core.noise import CHUNK_ROWS
from bayesdict.jbdc._kernel.buffers import INTEGER
from bayesdict.jbdc.model import COINS, WEIGHTS

cimport cython

from bayesdict.core.streams cimport Stream, fill_normal, fill_uniform
from bayesdict.jbdc._kernel.buffers cimport Buffers
from bayesdict.jbdc._kernel.channel cimport Channel, Support, find_set
from bayesdict.jbdc._kernel.chunk cimport Chunk, Tables, row_of
from bayesdict.jbdc._kernel.shares cimport share_out

# Printed: below this share of candidates, single inner products cost less than the matrix product.
LAZY_BELOW = 0.125
# Collapsed: below this many atoms to a row, the bounds stay tight enough to do without ΦΦᵀ.
BOUNDS_BELOW = 2.0

cdef enum Route:
    BY_PRODUCT, BY_BOUNDS, LAZILY, WITH_GAPS


def draw(Channel y, Channel h, noise, scheme, n_threads):
    """Draw every code, and return the rows of each class that now use each atom, (C, K)."""
    cdef Scan scan = Scan(y, h, noise, scheme == "collapsed")
    cdef Py_ssize_t n_shares = min(<Py_ssize_t> n_threads, scan.n_chunks)
    counts, *others = share_out(draw_chunks, scan, n_shares)
    for more in others:
        counts += more
    return counts


cdef draw_chunks(task, Py_ssize_t _share, Py_ssize_t _n_shares):
    """One thread takes chunks until none is left, and returns the counts of their rows."""
    cdef Scan scan = task
    cdef Py_ssize_t first, size = CHUNK_ROWS, N = scan.support.n_rows
    cdef Py_ssize_t C = scan.support.n_classes, K = scan.support.n_atoms
    cdef Worker worker = Worker(scan, min(N, size))
    counts = np.zeros((C, K), INTEGER)
    worker.counts = <Py_ssize_t*> worker.write("counts", counts, INTEGER, C, K)
    for number in scan.chunks:
        coins = Stream(scan.noise, COINS, number)
        weights = Stream(scan.noise, WEIGHTS, number)
        first = number * size
        worker.draw_chunk(first, min(N - first, size), coins, weights)
    return counts


@cython.final
@cython.auto_pickle(False)
cdef class Scan(Buffers):
    """What the threads share: the route, its tables, and the chunks that are left."""

    cdef Support support
    cdef Tables y_tables, h_tables
    cdef object noise, chunks
    cdef Py_ssize_t n_chunks
    cdef Route route
    cdef bint collapsed
    cdef double* base_log_odds  # (C, K) logit π plus the offsets of the tabulated parabolas

    def __init__(self, Channel y, Channel h, noise, bint collapsed):
        cdef Py_ssize_t cell, N = y.support.n_rows
        cdef Py_ssize_t n_cells = y.support.n_classes * y.support.n_atoms
        self.support = y.support
        self.noise = noise
        self.collapsed = collapsed
        self.n_chunks = (N - 1) // CHUNK_ROWS + 1
        self.chunks = iter(range(self.n_chunks))
        self.y_tables = Tables(y)
        self.h_tables = Tables(h)
        self.route = self.cheapest_route(y, h)
        if self.route == BY_PRODUCT:
            self.y_tables.tabulate_gram()
            self.h_tables.tabulate_gram()
        elif self.route == BY_BOUNDS:
            self.y_tables.tabulate_directions()
            self.h_tables.tabulate_directions()
        if collapsed:
            self.base_log_odds = self.floats(n_cells + SCREEN_BLOCK, zeroed=True)
            for cell in range(n_cells):
                self.base_log_odds[cell] = y.support.logit_pi[cell]
            self.y_tables.tabulate_parabolas(self.base_log_odds)
            self.h_tables.tabulate_parabolas(self.base_log_odds)

    cdef Route cheapest_route(self, Channel y, Channel h):
        cdef Py_ssize_t N = self.support.n_rows
        if y.observed:
            return WITH_GAPS
        if self.collapsed:
            return BY_BOUNDS if self.support.starts[N] < BOUNDS_BELOW * N else BY_PRODUCT
        if h.width and Worker(self, 1).share_of_candidates() < LAZY_BELOW:
            return LAZILY
        return BY_PRODUCT


@cython.final
@cython.auto_pickle(False)
cdef class Worker(Buffers):
    """One thread's way through its chunks."""

    cdef Scan scan
    cdef Support support
    cdef Chunk y_chunk, h_chunk
    cdef Py_ssize_t n_channels
    cdef Py_ssize_t* counts  # (C, K) the rows drawn so far that use each atom
    # These hold one row at a time.
    cdef Py_ssize_t* active  # (K,) the atoms that it uses once it is drawn
    cdef double* uniforms    # (K,) a draw for each z
    cdef double* normals     # (K, n_channels) a standard normal draw for each s and t

    def __init__(self, Scan scan, Py_ssize_t n):
        cdef Py_ssize_t K = scan.support.n_atoms
        self.scan = scan
        self.support = scan.support
        self.y_chunk = Chunk(scan.y_tables, n)
        self.h_chunk = Chunk(scan.h_tables, n)
        self.n_channels = 2 if self.h_chunk.L else 1
        self.active = self.integers(K)
        self.uniforms = self.floats(K + SCREEN_BLOCK, zeroed=True)
        self.normals = self.floats(2 * K)

    cdef draw_chunk(self, Py_ssize_t first, Py_ssize_t n, Stream coins, Stream weights):
        cdef Py_ssize_t j
        with nogil:
            self.y_chunk.prepare(first, n)
            self.h_chunk.prepare(first, n)
            for j in range(n):
                self.draw_row(first + j, j, coins, weights)

    cdef void draw_row(
        self, Py_ssize_t i, Py_ssize_t j, Stream coins, Stream weights
    ) noexcept nogil:
        cdef Row row = self.row(i)
        cdef ChannelRow y = self.y_chunk.channel_row(i, j, self.normals, self.n_channels)
        cdef ChannelRow h = self.h_chunk.channel_row(i, j, self.normals + 1, self.n_channels)
        cdef double y_squares = y.residual_squares[0]
        cdef double h_squares = h.residual_squares[0]
        cdef Route route = self.scan.route
        cdef bint collapsed = self.scan.collapsed
        cdef Py_ssize_t a, n_active
        fill_uniform(self.uniforms, row.n_atoms, &coins.state)
        if collapsed and route == WITH_GAPS:
            scan_collapsed_with_gaps(row, y, h, &weights.state)
        elif collapsed:
            scan_collapsed(row, y, h, &weights.state)
        else:
            fill_normal(self.normals, row.n_atoms * self.n_channels, &weights.state)
            if route == BY_PRODUCT:
                scan_printed_by_product(row, y, h)
            elif route == LAZILY:
                scan_printed_lazily(row, y, h)
            else:
                scan_printed_with_gaps(row, y, h)
        n_active = find_set(row.z, row.n_atoms, self.active)
        for a in range(n_active):
            self.counts[self.support.labels[i] * row.n_atoms + self.active[a]] += 1
        self.y_chunk.record_squares(i, y, y_squares, self.active, n_active, collapsed)
        if h.width:
            self.h_chunk.record_squares(i, h, h_squares, self.active, n_active, collapsed)

    cdef inline Row row(self, Py_ssize_t i) noexcept nogil:
        cdef Py_ssize_t K = self.support.n_atoms, c = self.support.labels[i]
        return Row(
            n_atoms=K,
            logit_pi=self.support.logit_pi + c * K,
            base_log_odds=row_of(self.scan.base_log_odds, c, K),
            uniforms=self.uniforms,
            active=self.support.active + self.support.starts[i],
            active_end=self.support.active + self.support.starts[i + 1],
            z=self.support.z + i * K,
        )

    cdef double share_of_candidates(self) noexcept:
        """The share of z that the lazy route would look at closely, in a few rows."""
        cdef Py_ssize_t i, j, k, n_candidates = 0, n = min(self.support.n_rows, 8)
        cdef double r_length, q_length
        cdef Row row
        cdef ChannelRow y, h
        for j in range(n):
            i = j * self.support.n_rows // n
            self.y_chunk.subtract_atoms(i, 0)
            self.h_chunk.subtract_atoms(i, 0)
            row = self.row(i)
            y = self.y_chunk.channel_row(i, 0, NULL, 0)
            h = self.h_chunk.channel_row(i, 0, NULL, 0)
            r_length = residual_length(&y)
            q_length = residual_length(&h)
            for k in range(row.n_atoms):
                if row.z[k] or inclusion_bound(row, &y, &h, k, r_length, q_length) > -2:
                    n_candidates += 1
        return n_candidates / <double> (n * self.support.n_atoms)
