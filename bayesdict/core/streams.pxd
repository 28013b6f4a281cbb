# Noise.stream for compiled code: the same numbers, from a generator that takes a microsecond to
# make and whose uniform draws the compiler can inline.

cimport cython
from libc.stdint cimport int64_t, uint64_t
from numpy.random cimport bitgen_t

from bayesdict.core.draws cimport QUANTILE_BATCH, normal_quantile, normal_quantiles


cdef struct SFC64:
    uint64_t a, b, c, counter


@cython.final
cdef class Stream:
    cdef SFC64 state
    cdef bitgen_t rng  # What draws.pxd takes. It advances `state`.


cdef inline uint64_t next_bits(SFC64* state) noexcept nogil:
    """One step of Doty-Humphrey's Small Fast Chaotic generator."""
    cdef uint64_t bits = state.a + state.b + state.counter
    state.a = state.b ^ (state.b >> 11)
    state.b = state.c + (state.c << 3)
    state.c = (state.c << 24 | state.c >> 40) + bits
    state.counter += 1
    return bits


cdef inline double next_uniform(SFC64* state) noexcept nogil:
    """The top 53 bits, as a fraction of 1."""
    return <int64_t> (next_bits(state) >> 11) * 0.5 ** 53


cdef inline double next_normal(SFC64* state) noexcept nogil:
    return normal_quantile(next_uniform(state))


cdef inline void fill_uniform(double* out, Py_ssize_t count, SFC64* stream) noexcept nogil:
    cdef Py_ssize_t j
    cdef SFC64 state = stream[0]  # A copy, which can stay in registers.
    for j in range(count):
        out[j] = next_uniform(&state)
    stream[0] = state


cdef inline void fill_normal(double* out, Py_ssize_t count, SFC64* stream) noexcept nogil:
    """Standard normal draws, each the quantile of one uniform draw."""
    cdef double uniforms[QUANTILE_BATCH]
    cdef int n
    while count > 0:
        n = min(count, QUANTILE_BATCH)
        fill_uniform(uniforms, n, stream)
        normal_quantiles(out, uniforms, n)
        out += n
        count -= n
