"""Seeding a compiled stream. The hash is that of NumPy's SeedSequence, and a test holds it so.

docs/jbdc/kernel.rst gives what it gains over ``Noise.stream`` on a small table.
"""

from threading import RLock

cimport cython
from cpython.number cimport PyNumber_Index
from cpython.pycapsule cimport PyCapsule_New
from libc.stdint cimport uint32_t


@cython.final
@cython.auto_pickle(False)
cdef class Stream:
    """The numbers of ``noise.stream(block, chunk)``.

    It makes only 64-bit draws, which is all that NumPy's samplers of doubles ask for.
    """

    def __cinit__(self, noise, block, chunk=0):
        cdef list words = []
        add_words(words, noise.seed)
        while len(words) < 4:
            words.append(0)
        for number in noise.chain, noise.sweep, block, chunk:
            add_words(words, number)
        self.state = seeded(words)
        self.rng.state = &self.state
        self.rng.next_double = uniform_for_numpy
        self.rng.next_uint64 = self.rng.next_raw = bits_for_numpy

    # With these two, `numpy.random.Generator(stream)` draws from the stream.
    @property
    def capsule(self):
        return PyCapsule_New(&self.rng, "BitGenerator", NULL)

    @property
    def lock(self):
        return RLock()


cdef uint64_t bits_for_numpy(void* state) noexcept nogil:
    return next_bits(<SFC64*> state)


cdef double uniform_for_numpy(void* state) noexcept nogil:
    return next_uniform(<SFC64*> state)


cdef add_words(list words, value):
    """Its digits in base 2³², the lowest first."""
    number = PyNumber_Index(value)
    if number < 0:
        raise ValueError(f"A noise key is made of non-negative integers; got {number}.")
    while number > 0xFFFFFFFF:
        words.append(number & 0xFFFFFFFF)
        number >>= 32
    words.append(number)


cdef SFC64 seeded(list words):
    """Mix the words into an entropy pool of four, and draw the generator's state from the pool."""
    cdef uint32_t pool[4]
    cdef uint64_t halves[6]
    cdef uint32_t word, hash_const = 0x43B0D7E5U, multiplier = 0x931E8875U
    cdef Py_ssize_t source, j
    for j in range(4):
        pool[j] = hashmix(words[j], &hash_const, multiplier)
    for source in range(len(words)):
        word = pool[source] if source < 4 else words[source]
        for j in range(4):
            if j != source:
                pool[j] = mix(pool[j], hashmix(word, &hash_const, multiplier))
    hash_const = 0x8B51F9DDU
    multiplier = 0x58F38DEDU
    for j in range(6):
        halves[j] = hashmix(pool[j % 4], &hash_const, multiplier)
    cdef SFC64 state = SFC64(
        halves[0] | halves[1] << 32, halves[2] | halves[3] << 32, halves[4] | halves[5] << 32, 1
    )
    for _ in range(12):  # NumPy discards as many.
        next_bits(&state)
    return state


cdef inline uint32_t hashmix(uint32_t word, uint32_t* hash_const, uint32_t multiplier) noexcept:
    word ^= hash_const[0]
    hash_const[0] *= multiplier
    return xorshift(word * hash_const[0])


cdef inline uint32_t mix(uint32_t x, uint32_t y) noexcept:
    return xorshift(0xCA01F9DDU * x - 0x4973F715U * y)


cdef inline uint32_t xorshift(uint32_t word) noexcept:
    return word ^ (word >> 16)
