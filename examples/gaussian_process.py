#!/usr/bin/env python3
"""Fits a Gaussian process by the gradient of its log likelihood. No n × n array is ever made.

Usage: gaussian_process.py [POINTS]
"""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

import outcore

Array = NDArray[np.floating[Any]]


def log_likelihood(logarithms: Array, x: Array, y: Array) -> tuple[float, Array]:
    """For K = signal · Matérn(length) + noise · I, with the gradient by the logarithms of those three."""
    signal, length, noise = np.exp(logarithms)
    k = signal * outcore.kernel(x, kind="matern32", lengthscale=length)
    inverse = outcore.inv(k, assume="spd", jitter=noise, out=outcore.Matrix())
    logdet = outcore.last_report()["result"]["logdet"]
    alpha = inverse @ y
    value = -(y @ alpha + logdet + len(y) * np.log(2 * np.pi)) / 2

    # Each derivative is (alphaᵀ K' alpha - trace(K⁻¹ K')) / 2. The signal's K' and the noise's add up to K
    # itself.
    slope = signal * outcore.kernel(x, kind="matern32", lengthscale=length, derivative=True)
    by_length = alpha @ (slope @ alpha) - outcore.vdot(inverse, slope)
    by_noise = noise * (alpha @ alpha - inverse.trace())
    by_signal = y @ alpha - len(y) - by_noise
    return value, np.array([by_signal, by_length, by_noise]) / 2


def fit(x: Array, y: Array) -> Array:
    """Returns the signal's variance, the length scale and the noise's variance."""

    def loss(logarithms: Array) -> tuple[float, Array]:
        value, gradient = log_likelihood(logarithms, x, y)
        return -value, -gradient

    best = minimize(loss, np.log([1, 1, 0.1]), jac=True, method="L-BFGS-B", bounds=[(-8, 8)] * 3)
    parameters: Array = np.exp(best.x)
    return parameters


def predict(parameters: Array, x: Array, y: Array, new: Array) -> Array:
    signal, length, noise = parameters
    alpha = outcore.solve(
        signal * outcore.kernel(x, kind="matern32", lengthscale=length), y, assume="spd", jitter=noise
    )
    mean: Array = signal * outcore.kernel(new, x, kind="matern32", lengthscale=length) @ alpha
    return mean


def sample(n: int) -> tuple[Array, Array]:
    """A wave in two dimensions, with noise of variance 0.01."""
    generator = np.random.default_rng(0)
    x = generator.random((n, 2))
    return x, np.sin(6 * x[:, 0]) * np.cos(4 * x[:, 1]) + 0.1 * generator.standard_normal(n)


if __name__ == "__main__":
    points, values = sample(int(sys.argv[1]) if len(sys.argv) > 1 else 2000)
    found = fit(points, values)
    print("signal {:.3f}, length scale {:.3f}, noise {:.4f}".format(*found))
    print("the mean at the first three points:", predict(found, points, values, points[:3]))
