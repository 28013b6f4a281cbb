/* The vector loops that BLAS has no quick call for. On x86-64 Linux each is compiled for
   several instruction sets, and the loader picks the best that the processor has. */

#ifndef BAYESDICT_VECTORS_H
#define BAYESDICT_VECTORS_H

#include <Python.h>
#include <stdint.h>

#if defined(__x86_64__) && defined(__GLIBC__) && defined(__GNUC__) && !defined(__clang__)
#define EVERY_ISA __attribute__((target_clones("avx512f", "avx2", "default"), unused))
#else
#define EVERY_ISA
#endif

/* out += sum over j < count of weights[j] * (row picks[j] of matrix), for the first `length`
   columns. Four rows at a time, so that `out` is loaded and stored a quarter as often. */
EVERY_ISA static void add_rows(double *__restrict out, Py_ssize_t length,
                               const double *__restrict matrix, Py_ssize_t stride,
                               const Py_ssize_t *picks, const double *weights, Py_ssize_t count)
{
    Py_ssize_t j = 0;
    for (; j + 4 <= count; j += 4) {
        const double *a = matrix + picks[j] * stride, *b = matrix + picks[j + 1] * stride;
        const double *c = matrix + picks[j + 2] * stride, *d = matrix + picks[j + 3] * stride;
        const double wa = weights[j], wb = weights[j + 1], wc = weights[j + 2], wd = weights[j + 3];
        for (Py_ssize_t l = 0; l < length; l++)
            out[l] += (wa * a[l] + wb * b[l]) + (wc * c[l] + wd * d[l]);
    }
    for (; j < count; j++) {
        const double *a = matrix + picks[j] * stride, wa = weights[j];
        for (Py_ssize_t l = 0; l < length; l++)
            out[l] += wa * a[l];
    }
}

/* out += weight * x */
EVERY_ISA static void add_scaled(double *__restrict out, Py_ssize_t length,
                                 const double *__restrict x, double weight)
{
    for (Py_ssize_t l = 0; l < length; l++)
        out[l] += weight * x[l];
}

/* out += weight * x, where `observed` is 1. */
EVERY_ISA static void add_observed(double *__restrict out, Py_ssize_t length,
                                   const double *__restrict x, double weight,
                                   const unsigned char *__restrict observed)
{
    for (Py_ssize_t l = 0; l < length; l++)
        out[l] += weight * x[l] * (int) observed[l];
}

#endif
