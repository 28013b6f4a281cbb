# The one compiled home of each formula, from sufficient statistics to a distribution's
# parameters. conditionals.pyx wraps these for Python, and the sweep inlines the same bodies.
#
# The twin's `inclusion` is `inclusion_law` here, and so on. Where several twins have one form, the
# law has the end of their names: `atom_law` is `dictionary_atom` and `classifier_atom`.
#
# For an atom φ and a residual r that leaves it out, `squared_norm` is φ·φ and `projection` is φ·r.
# With gaps, both are sums over the row's observed features.
# Each formula serves (ψ, q, t, λ_t, λ_h) as it serves (φ, r, s, λ_s, λ_y).

from libc.math cimport log

from bayesdict.core.draws cimport BetaLaw, GammaLaw, NormalLaw


cdef inline NormalLaw atom_law(
    double weight_squares, double weighted_residual, double lambda_atom, double lambda_noise
) noexcept nogil:
    """One feature of φ_k or ψ_k, from Σ (z s)² and Σ z s r.

    :eq:`jbdc-phi`, :eq:`jbdc-psi`, :eq:`jbdc-masked-phi`
    """
    cdef double precision = lambda_atom + lambda_noise * weight_squares
    return NormalLaw(lambda_noise / precision * weighted_residual, precision)


cdef inline double inclusion_law(
    double logit_pi, double s, double t, double phi_phi, double psi_psi, double phi_r,
    double psi_q, double lambda_y, double lambda_h,
) noexcept nogil:
    """The log-odds of z_ik: :eq:`jbdc-z`, :eq:`jbdc-masked-z`."""
    return (
        logit_pi
        - lambda_y / 2 * (s * s * phi_phi - 2 * s * phi_r)
        - lambda_h / 2 * (t * t * psi_psi - 2 * t * psi_q)
    )


cdef inline NormalLaw weight_law(
    bint z, double squared_norm, double projection, double lambda_weight, double lambda_noise
) noexcept nogil:
    """s_ik or t_ik: :eq:`jbdc-s`, :eq:`jbdc-t`, :eq:`jbdc-masked-s`."""
    if not z:
        return NormalLaw(0, lambda_weight)
    cdef double precision = lambda_weight + lambda_noise * squared_norm
    return NormalLaw(lambda_noise * projection / precision, precision)


cdef inline BetaLaw inclusion_probability_law(
    double count, double class_size, double n_atoms, double a, double b
) noexcept nogil:
    """π_ck: :eq:`jbdc-pi`."""
    return BetaLaw(a / n_atoms + count, b * (n_atoms - 1) / n_atoms + (class_size - count))


cdef inline GammaLaw precision_law(
    double count, double squares, double shape, double rate
) noexcept nogil:
    """Any λ, from its `count` zero-mean normal variables.

    :eq:`jbdc-lambda-s`, :eq:`jbdc-lambda-t`, :eq:`jbdc-lambda-y`, :eq:`jbdc-lambda-h`,
    :eq:`jbdc-collapsed-lambda`, :eq:`jbdc-masked-lambda-y`
    """
    return GammaLaw(shape + count / 2, rate + squares / 2)


cdef struct Parabola:  # offset + curvature × projection²
    double offset
    double curvature


cdef inline Parabola collapsed_inclusion_term(
    double squared_norm, double lambda_weight, double lambda_noise
) noexcept nogil:
    """What y or h adds to the log-odds, as a parabola in φ·r: :eq:`jbdc-collapsed-z`.

    The parabola is the same for every complete row of a class, so the sweep computes it once. A
    row with gaps has its own: :eq:`jbdc-masked-collapsed-z`.
    """
    cdef double precision = lambda_weight + lambda_noise * squared_norm
    return Parabola(
        log(lambda_weight / precision) / 2, lambda_noise * lambda_noise / (2 * precision)
    )


cdef inline double collapsed_inclusion_law(
    double logit_pi, Parabola y_term, Parabola h_term, double phi_r, double psi_q
) noexcept nogil:
    """The log-odds of z_ik: :eq:`jbdc-collapsed-z`, :eq:`jbdc-masked-collapsed-z`."""
    return (
        logit_pi
        + (y_term.offset + y_term.curvature * phi_r * phi_r)
        + (h_term.offset + h_term.curvature * psi_q * psi_q)
    )
