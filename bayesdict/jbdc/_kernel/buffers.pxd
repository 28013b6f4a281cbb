# The kernel reaches all memory through plain pointers. On a small problem, making arrays and typed
# views would take many times as long as the sweep.


cdef class Buffers:  # Its pointers are valid for as long as it lives.
    cdef void** last_block  # Each block begins with the address of the one before.
    cdef list arrays

    cdef void* allocate(self, Py_ssize_t n_bytes, bint zeroed=*) except NULL
    cdef double* floats(self, Py_ssize_t n, bint zeroed=*) except NULL
    cdef Py_ssize_t* integers(self, Py_ssize_t n, bint zeroed=*) except NULL
    cdef void* read(self, str name, array, dtype, Py_ssize_t n, Py_ssize_t width=*) except NULL
    cdef void* write(self, str name, array, dtype, Py_ssize_t n, Py_ssize_t width=*) except NULL
