"""Judges results against LAPACK in double precision. Figures are scaled by n ε, as in LAPACK's own tests."""

import numpy as np
import scipy.linalg

LIMIT = 30


class Wrong(Exception):
    pass


def require(condition, message):
    if not condition:
        raise Wrong(message)


def norm(a):
    return float(np.abs(a).sum(axis=0).max(initial=0))


def double(a):
    return a.astype(np.result_type(a, float))


def adjoint(a):
    return a.conj().T


def difference(found, expected, scale=None):
    require(found.shape == expected.shape, f"the shape is {found.shape}, not {expected.shape}")
    error, scale = norm(found - expected), norm(expected) if scale is None else scale
    return error and (error / scale if scale else np.inf)


def orthogonality(q, metric=None):
    return difference(adjoint(q) @ (q if metric is None else metric @ q), np.eye(q.shape[1]))


def matrix_meant(a, assume=None, triangle=None, jitter=0, jitter_relative=0):
    if triangle == "upper":
        a = adjoint(a)
    if assume == "cholesky":
        return a @ adjoint(a)
    if triangle:
        a = np.tril(a) + adjoint(np.tril(a, -1))
    return a + (jitter + jitter_relative * a.trace().real / max(len(a), 1)) * np.eye(len(a))


def cholesky(a, output, upper=False, **options):
    a, lower = matrix_meant(a, **options), adjoint(output) if upper else output
    require((lower == np.tril(lower)).all(), "the factor is not triangular")
    yield "residual", difference(lower @ adjoint(lower), a)
    yield "error", difference(lower, np.linalg.cholesky(a))


def inverse(a, output, diagonal=False, **options):
    a = matrix_meant(a, **options)
    expected = np.linalg.inv(a)
    if diagonal:
        yield "error", difference(output[None], expected.diagonal()[None], norm(expected))
    else:
        yield "error", difference(output, expected)
        yield "residual", difference(a @ output, np.eye(len(a)), norm(a) * norm(output))


def solve(a, b, output, **options):
    a = matrix_meant(a, **options)
    yield "error", difference(output, np.linalg.solve(a, b))
    yield "residual", difference(a @ output, b, norm(a) * norm(output))


def gemm(a, b, output, op_a="n", op_b="n", alpha=1, add=None, beta=1):
    a, b = ({"n": x, "t": x.T, "h": adjoint(x)}[op] for x, op in [(a, op_a), (b, op_b)])
    added = np.zeros(1) if add is None else beta * add
    yield "error", difference(output, alpha * a @ b + added, abs(alpha) * norm(a) * norm(b) + norm(added))


def gram(x, output, rows=False):
    yield from gemm(x, x, output, **{"op_b" if rows else "op_a": "h"})


def lu(a, output, permutation):
    require(sorted(permutation) == list(range(len(a))), "that is no permutation")
    lower = np.tril(output, -1) + np.eye(len(a))
    # LAPACK compares complex pivots by |re| + |im|.
    require(abs(lower).max(initial=0) <= (1.42 if a.dtype.kind == "c" else 1), "a pivot is not the largest")
    yield "residual", difference(lower @ np.triu(output), a[permutation.astype(int)])


def qr(a, output, q=None):
    require((output == np.triu(output)).all(), "R is not triangular")
    expected = np.linalg.qr(a, "r")
    yield "error", difference(output, np.sign(expected.diagonal()).conj()[:, None] * expected)
    if q is not None:
        yield "residual", difference(q @ output, a)
        yield "orthogonality", orthogonality(q)


def eigh(a, output, vectors=None, metric=None, triangle=None, largest=None, smallest=None, index=None):
    a = matrix_meant(a, triangle=triangle)
    spectrum = scipy.linalg.eigvalsh(a, metric)
    wanted = slice(*index) if index else slice(-largest, None) if largest else slice(smallest)
    require((np.diff(output) >= 0).all(), "the eigenvalues do not ascend")
    yield "error", difference(output[None], spectrum[None, wanted], norm(spectrum[None]))
    if vectors is not None:
        weighted = vectors if metric is None else metric @ vectors
        yield "residual", difference(a @ vectors, weighted * output, norm(a) * norm(vectors))
        yield "orthogonality", orthogonality(vectors, metric)


def power(a, output, exponent, rcond=0, triangle=None):
    values, vectors = np.linalg.eigh(matrix_meant(a, triangle=triangle))
    kept = abs(values) > rcond * norm(values[None])
    yield "error", difference(output, vectors[:, kept] * values[kept] ** exponent @ adjoint(vectors[:, kept]))


def svd(a, output, u=None, vh=None, largest=None):
    require((output == np.sort(abs(output))[::-1]).all(), "the singular values do not descend")
    yield "error", difference(output[None], np.linalg.svd(a, compute_uv=False)[None, :largest])
    if u is not None:
        yield "residual", difference(a @ adjoint(vh), u * output, norm(a) * norm(adjoint(vh)))
        yield "residual of the adjoint", difference(adjoint(u) @ a, output[:, None] * vh, norm(u.T) * norm(a))
        yield "orthogonality", orthogonality(u)
        yield "orthogonality of V", orthogonality(adjoint(vh))


def pinv(a, output, rcond=1e-9):
    yield "error", difference(output, np.linalg.pinv(a, rcond))


def lstsq(a, b, output, rcond=1e-9):
    pseudo_inverse = np.linalg.pinv(a, rcond)
    yield "error", difference(output, pseudo_inverse @ b, norm(pseudo_inverse) * norm(b))


JUDGES = {
    f.__name__: f for f in (cholesky, inverse, solve, gemm, gram, lu, qr, eigh, power, svd, pinv, lstsq)
}


def worst_of(problem, errors):
    """Scales the relative errors, and returns the largest if all pass."""
    longest = max(1, *(extent for a in problem.inputs for extent in a.shape))
    unit = longest * float(np.finfo(problem.inputs[0].dtype).eps)
    figures = {name: error / unit for name, error in errors}
    for name, figure in figures.items():
        require(figure < LIMIT, f"the scaled {name} is {figure:.3g}")
    return max(figures.values(), default=0)


def judge(problem, results):
    """The worst figure of `results`, a dictionary by the names of the outputs. Raises Wrong."""
    first = problem.inputs[0]
    for name, result in results.items():
        is_real = name == "output" and problem.command in ("eigh", "svd")
        dtype = np.int64 if name == "permutation" else first.real.dtype if is_real else first.dtype
        require(result.dtype == dtype, f"{name} is {result.dtype}")
        require(np.isfinite(result).all(), f"{name} is not finite")
    named = {
        key: double(value) if isinstance(value, np.ndarray) else value
        for key, value in (problem.options | results).items()
    }
    return worst_of(problem, JUDGES[problem.command](*map(double, problem.inputs), **named))
