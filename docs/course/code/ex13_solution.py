"""Exercise 13: two cases of Theorem 1."""

from bayesdict.core import Normal


def dictionary_atom(z, s, r, lambda_y, prior):
    w = z * s
    precision = prior.lambda_phi + lambda_y * (w @ w)
    return Normal(lambda_y * (w @ r) / precision, precision)


def dictionary_weight(z, phi, r, lambda_s, lambda_y):
    column = z * phi
    precision = lambda_s + lambda_y * (column @ column)
    return Normal(lambda_y * (column @ r) / precision, precision)
