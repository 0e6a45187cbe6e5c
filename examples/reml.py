#!/usr/bin/env python3
"""Estimates the genetic and the residual variance of a trait by REML, with average-information steps.

The model is y = X b + g + e, where g has the covariance genetic · G and e has residual · I.

Usage: reml.py [PEOPLE]
"""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

import outcore

Array = NDArray[np.floating[Any]]


def relationships(genotypes: Any) -> outcore.Matrix:
    """G, from people × variants in any place that Outcore reads."""
    variants = outcore.asmatrix(genotypes).shape[1]
    return outcore.gram(genotypes, rows=True, standardize=True, alpha=1 / variants, out=outcore.Matrix())


def step(variances: Array, g: outcore.Matrix, x: Array, y: Array) -> Array:
    """With P = V⁻¹ - V⁻¹ X (Xᵀ V⁻¹ X)⁻¹ Xᵀ V⁻¹, the score of a component with the covariance C is
    (yᵀ P C P y - trace(P C)) / 2."""
    inverse = outcore.inv(variances[0] * g, assume="spd", jitter=variances[1], out=outcore.Matrix())
    weighted = np.asarray(inverse @ x)
    small = np.linalg.inv(x.T @ weighted)

    def project(b: Array) -> Array:
        projected: Array = np.asarray(inverse @ b) - weighted @ (small @ (weighted.T @ b))
        return projected

    py = project(y)
    moved = np.column_stack([g @ py, py])
    traces = [
        outcore.vdot(inverse, g) - np.trace(small @ weighted.T @ np.asarray(g @ weighted)),
        inverse.trace() - np.trace(small @ weighted.T @ weighted),
    ]
    change: Array = np.linalg.solve(moved.T @ project(moved), py @ moved - traces)
    return change


def fit(g: outcore.Matrix, x: Array, y: Array) -> Array:
    variances = np.full(2, y.var() / 2)
    for _ in range(50):
        # A step may take a variance at most nine tenths of the way to zero.
        change = np.maximum(step(variances, g, x, y), -0.9 * variances)
        variances = variances + change
        if np.abs(change).max() < 1e-8 * variances.sum():
            return variances
    raise RuntimeError("REML did not converge in 50 steps")


def sample(people: int) -> tuple[Any, Array, Array]:
    """Genotypes, an intercept and a covariate, and a trait whose heritability is 0.6."""
    generator = np.random.default_rng(0)
    frequencies = generator.uniform(0.1, 0.5, people)
    genotypes = generator.binomial(2, frequencies, (people, people)).astype(np.int8)
    effects = generator.standard_normal(people) * np.sqrt(
        0.6 / people / (2 * frequencies * (1 - frequencies))
    )
    x = np.column_stack([np.ones(people), generator.standard_normal(people)])
    return (
        genotypes,
        x,
        x @ [3, 0.5] + outcore.matmul(genotypes, effects) + np.sqrt(0.4) * generator.standard_normal(people),
    )


if __name__ == "__main__":
    counts, covariates, trait = sample(int(sys.argv[1]) if len(sys.argv) > 1 else 2000)
    genetic, residual = fit(relationships(counts), covariates, trait)
    print(
        f"genetic {genetic:.3f}, residual {residual:.3f}, heritability {genetic / (genetic + residual):.3f}"
    )
