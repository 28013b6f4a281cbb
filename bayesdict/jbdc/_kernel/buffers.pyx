"""Pointers to new memory, and to the cells of arrays whose layout has been checked."""

import numpy as np

cimport cython
cimport numpy as cnp
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.string cimport memset

cnp.import_array()

FLOAT = np.dtype(np.float64)
FLAG = np.dtype(np.bool_)
INTEGER = np.dtype(np.intp)

cdef enum:
    HEADER = 16  # Room for one address, which keeps the allocator's alignment.
    NO_WIDTH = -1  # Of a vector.


@cython.auto_pickle(False)
cdef class Buffers:
    def __dealloc__(self):
        while self.last_block:
            block = self.last_block
            self.last_block = <void**> block[0]
            PyMem_Free(block)

    cdef void* allocate(self, Py_ssize_t n_bytes, bint zeroed=False) except NULL:
        block = <void**> PyMem_Malloc(HEADER + n_bytes)
        if not block:
            raise MemoryError(f"The sweep could not allocate {n_bytes:,} bytes.")
        block[0] = self.last_block
        self.last_block = block
        start = <char*> block + HEADER
        if zeroed:
            memset(start, 0, n_bytes)
        return start

    cdef double* floats(self, Py_ssize_t n, bint zeroed=False) except NULL:
        return <double*> self.allocate(n * sizeof(double), zeroed)

    cdef Py_ssize_t* integers(self, Py_ssize_t n, bint zeroed=False) except NULL:
        return <Py_ssize_t*> self.allocate(n * sizeof(Py_ssize_t), zeroed)

    cdef void* read(
        self, str name, array, dtype, Py_ssize_t n, Py_ssize_t width=NO_WIDTH
    ) except NULL:
        """The array's own memory, if it has this `np.dtype` and shape, in C order."""
        if not has_layout(array, dtype, n, width):
            shape = f"({n},)" if width == NO_WIDTH else f"({n}, {width})"
            found = f"{array.dtype} {array.shape}" if cnp.PyArray_Check(array) else type(array)
            raise ValueError(
                f"{name} must be a C-ordered {dtype} array of shape {shape}; got {found}."
            )
        if self.arrays is None:
            self.arrays = []
        self.arrays.append(array)
        return cnp.PyArray_DATA(array)

    cdef void* write(
        self, str name, array, dtype, Py_ssize_t n, Py_ssize_t width=NO_WIDTH
    ) except NULL:
        cells = self.read(name, array, dtype, n, width)
        if not cnp.PyArray_ISWRITEABLE(array):
            raise ValueError(f"{name} must be writable, since a sweep changes it in place.")
        return cells


cdef bint has_layout(value, cnp.dtype dtype, Py_ssize_t n, Py_ssize_t width):
    if not cnp.PyArray_Check(value):
        return False
    array = <cnp.ndarray> value
    return (
        cnp.PyArray_ISCARRAY_RO(array)
        and cnp.PyArray_EquivTypes(array.descr, dtype)
        and array.ndim == (1 if width == NO_WIDTH else 2)
        and array.shape[0] == n
        and (width == NO_WIDTH or array.shape[1] == width)
    )
