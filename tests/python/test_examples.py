"""The examples that fit a model find what scikit-learn and a dense likelihood find."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.optimize import minimize
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel

import outcore


@pytest.fixture
def example(gpus):
    with outcore.Runtime(gpus=gpus, tile=64):
        yield lambda name: SimpleNamespace(**runpy.run_path(Path(__file__).parents[2] / "examples" / name))


def test_the_gaussian_process(example):
    process = example("gaussian_process.py")
    x, y = process.sample(200)
    kernel = ConstantKernel() * Matern(nu=1.5) + WhiteKernel(0.1)
    reference = GaussianProcessRegressor(kernel, alpha=0).fit(x, y)
    start = np.log([2, 0.3, 0.05])
    for found, expected in zip(
        process.log_likelihood(start, x, y), reference.log_marginal_likelihood(start, True), strict=True
    ):
        np.testing.assert_allclose(found, expected, rtol=1e-9)
    parameters = process.fit(x, y)
    np.testing.assert_allclose(parameters, np.exp(reference.kernel_.theta), rtol=1e-2)
    np.testing.assert_allclose(
        process.predict(parameters, x, y, x[:9] / 2), reference.predict(x[:9] / 2), atol=1e-3
    )


def test_reml(example):
    reml = example("reml.py")
    genotypes, x, y = reml.sample(200)
    z = (genotypes - genotypes.mean(axis=0)) / genotypes.std(axis=0)
    g = z @ z.T / 200

    def deviance(logarithms):
        v = np.exp(logarithms[0]) * g + np.exp(logarithms[1]) * np.eye(200)
        weighted = np.linalg.solve(v, x)
        residual = y - x @ np.linalg.solve(x.T @ weighted, weighted.T @ y)
        return (
            np.linalg.slogdet(v)[1]
            + np.linalg.slogdet(x.T @ weighted)[1]
            + residual @ np.linalg.solve(v, residual)
        )

    expected = np.exp(minimize(deviance, [0, 0], method="Nelder-Mead", options={"xatol": 1e-6}).x)
    np.testing.assert_allclose(reml.fit(reml.relationships(genotypes), x, y), expected, rtol=1e-4)
