/* In the collapsed scheme most z are 0 and stay 0. This passes over them a vector at a time. */

#ifndef BAYESDICT_SCREEN_H
#define BAYESDICT_SCREEN_H

#include "vectors.h"

enum { SCREEN_BLOCK = 16 };

/* The first atom from k on, and before `end`, whose draw is not sure to be 0; or else `end`.

   With x = -log_odds, a draw is 0 if u (1 + e^x) >= 1, and e^x >= (1 + x / n)^n for every odd n.
   Each array is read up to SCREEN_BLOCK places past `end`. With no label channel, h's are NULL. */
EVERY_ISA static Py_ssize_t first_candidate(
    Py_ssize_t k, Py_ssize_t end, const double *uniforms, const double *base_log_odds,
    const double *y_curvatures, const double *y_projections,
    const double *h_curvatures, const double *h_projections)
{
    for (; k < end; k += SCREEN_BLOCK) {
        uint64_t candidates = 0; /* One bit for each atom of the block. */
#pragma GCC unroll 2 /* Unrolled in full, the loop would not be vectorised. */
        for (int64_t j = 0; j < SCREEN_BLOCK; j++) {
            const double p = y_projections[k + j];
            const double q = h_projections ? h_projections[k + j] : 0;
            const double log_odds = base_log_odds[k + j] + y_curvatures[k + j] * p * p
                                    + (h_projections ? h_curvatures[k + j] * q * q : 0);
            const double b = 1 - log_odds * (1.0 / 17), b2 = b * b, b4 = b2 * b2, b8 = b4 * b4;
            const double below_exp = b8 * b8 * b; /* (1 + x / 17)^17 */
            candidates |= (uint64_t) !(uniforms[k + j] * (1 + below_exp) >= 1) << j;
        }
        if (end - k < SCREEN_BLOCK)
            candidates &= ((uint64_t) 1 << (end - k)) - 1;
        if (candidates) {
            for (; !(candidates & 1); candidates >>= 1)
                k++;
            return k;
        }
    }
    return end;
}

#endif
