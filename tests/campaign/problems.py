"""A random problem for each solver command. Options have the names of the Python keywords."""

from dataclasses import dataclass, field

import numpy as np

DTYPES = [np.float32, np.float64, np.complex64, np.complex128]


@dataclass
class Problem:
    command: str
    inputs: list
    options: dict = field(default_factory=dict)
    outputs: tuple = ("output",)

    def __str__(self):
        def describe(value):
            is_array = isinstance(value, np.ndarray)
            return f"{value.dtype}{list(value.shape)}" if is_array else value

        options = [f"{key}={describe(value)}" for key, value in self.options.items()]
        return " ".join([self.command, *map(describe, self.inputs), *options, "->", ",".join(self.outputs)])


class Dice:
    """Shapes and matrices of one type. `edges` is the share of extents that are tiny or about a tile."""

    def __init__(self, seed, tiles, extents, edges):
        self.generator = np.random.default_rng(seed)
        self.dtype = np.dtype(self.pick(*DTYPES))
        self.tile = self.pick(*tiles)
        # Large enough to spill, in few enough tasks: `extents` are those for f64 and a tile of 32.
        growth = (8 / self.dtype.itemsize * self.tile / 32) ** 0.5
        self.extents = [round(extent * growth) for extent in extents]
        self.edges = edges

    def pick(self, *choices):
        return choices[self.generator.integers(len(choices))]

    def chance(self, probability):
        return bool(self.generator.random() < probability)

    def between(self, low, high):
        return int(self.generator.integers(low, high + 1))

    def sometimes(self, probability, **options):
        return options if self.chance(probability) else {}

    def extent(self):
        if self.chance(self.edges):
            return self.pick(0, 1, 2, self.tile - 1, self.tile, self.tile + 1)
        ragged = self.between(*self.extents)
        return self.pick(ragged, ragged, max(ragged // self.tile, 2) * self.tile + self.pick(-1, 0, 1))

    def shape(self):
        m, n = self.extent(), self.extent()
        return self.pick((m, n), (m, m), (4 * m, (n + 3) // 4), ((m + 3) // 4, 4 * n))

    def scalar(self):
        return self.pick(-1, 0.5, 3, *[1 - 2j] * (self.dtype.kind == "c"))

    def stored(self, a):
        return np.asarray(a, self.dtype, order=self.pick("C", "F"))

    def uniform(self, *shape):
        real, imaginary = self.generator.uniform(-1, 1, (2, *shape))
        return (real + 1j * imaginary) / 2**0.5 if self.dtype.kind == "c" else real

    def matrix(self, *shape):
        return self.stored(self.uniform(*shape))

    def columns(self, rows):
        return self.matrix(rows, *self.pick([], [self.between(1, 9)], [self.extent()]))

    def orthonormal(self, rows, columns):
        return np.linalg.qr(self.uniform(rows, columns))[0]

    def near_identity(self, n):
        """Dense, with singular values between 1/2 and 3/2."""
        return np.eye(n) + self.uniform(n, n) / (3 * max(n, 1) ** 0.5)

    def conditioned(self, rows, columns, rank=None):
        """Needs pivoting, and has so small a condition number that right answers agree to rounding."""
        rank = min(rows, columns) if rank is None else rank
        left, right = self.orthonormal(rows, rank), self.orthonormal(columns, rank)
        return self.stored(left @ self.near_identity(rank) @ right.T)

    def hermitian(self, a):
        return self.stored((a + a.conj().T) / 2)

    def definite(self, n, rank=None):
        root = self.near_identity(n) if rank is None else self.conditioned(n, rank)
        return self.hermitian(root @ root.conj().T)

    def one_triangle(self, a):
        """Sometimes spoils a triangle, and gives the option that trusts the other."""
        triangle = self.pick(None, None, "lower", "upper")
        if triangle is None:
            return a, {}
        upper = ~np.tri(len(a), dtype=bool)
        return self.stored(np.where(upper if triangle == "lower" else upper.T, 7, a)), {"triangle": triangle}


def system(dice, assume):
    n = dice.extent()
    jitter = dice.pick({}, {}, {"jitter": 0.25}, {"jitter_relative": 0.5})
    if assume == "general":
        return dice.conditioned(n, n), {}
    if assume == "spd":
        a, triangle = dice.one_triangle(dice.definite(n))
        return a, triangle | jitter
    factor = np.linalg.cholesky(dice.definite(n))
    return dice.pick((factor, {}), (factor.conj().T, {"triangle": "upper"}))


def cholesky(dice):
    a, options = system(dice, "spd")
    return Problem("cholesky", [a], options | dice.sometimes(0.3, upper=True))


def inverse(dice):
    assume = dice.pick("general", "general", "spd", "spd", "cholesky")
    a, options = system(dice, assume)
    return Problem("inverse", [a], {"assume": assume} | options | dice.sometimes(0.2, diagonal=True))


def solve(dice):
    assume = dice.pick("general", "general", "spd", "spd", "cholesky")
    a, options = system(dice, assume)
    return Problem("solve", [a, dice.columns(len(a))], {"assume": assume} | options)


def gemm(dice):
    (m, k), n = dice.shape(), dice.extent()
    options = {"op_a": dice.pick(*"nth"), "op_b": dice.pick(*"nth")}
    a = dice.matrix(m, k) if options["op_a"] == "n" else dice.matrix(k, m)
    b = dice.matrix(k, n) if options["op_b"] == "n" else dice.matrix(n, k)
    options |= dice.sometimes(0.5, alpha=dice.scalar())
    return Problem("gemm", [a, b], options | dice.sometimes(0.5, add=dice.matrix(m, n), beta=dice.scalar()))


def gram(dice):
    return Problem("gram", [dice.matrix(dice.extent(), dice.extent())], dice.sometimes(0.5, rows=True))


def lu(dice):
    n = dice.extent()
    return Problem("lu", [dice.matrix(n, n)], outputs=("output", "permutation"))


def qr(dice):
    m, n = dice.shape()
    # The leading square decides how well R is determined.
    a = np.hstack([dice.conditioned(m, min(m, n)), dice.matrix(m, max(n - m, 0))])
    return Problem("qr", [dice.stored(a)], outputs=dice.pick(("output",), ("output", "q"), ("output", "q")))


def eigh(dice):
    n = dice.extent()
    a = dice.definite(n, n // 3) if dice.chance(0.2) else dice.hermitian(dice.uniform(n, n))
    a, options = dice.one_triangle(a)
    if n > 0 and dice.chance(0.4):
        count = dice.between(1, n)
        options |= dice.pick(
            {"largest": count}, {"smallest": count}, {"index": (dice.between(0, count - 1), count)}
        )
    options |= dice.sometimes(0.25, metric=dice.definite(n))
    return Problem("eigh", [a], options, dice.pick(("output",), ("output", "vectors"), ("output", "vectors")))


def power(dice):
    n = dice.extent()
    cutoff = dice.sometimes(0.3, rcond=1e-3)
    a, triangle = dice.one_triangle(dice.definite(n, (n + 1) // 2 if cutoff else None))
    return Problem("power", [a], {"exponent": dice.pick(-1, -0.5, 0.5, 2)} | cutoff | triangle)


def svd(dice):
    m, n = dice.shape()
    a = dice.conditioned(m, n, min(m, n) // 2) if dice.chance(0.2) else dice.matrix(m, n)
    options = dice.sometimes(0.3, largest=dice.between(1, min(m, n))) if a.size else {}
    return Problem("svd", [a], options, dice.pick(("output",), ("output", "u", "vh"), ("output", "u", "vh")))


def pinv(dice):
    m, n = dice.shape()
    cutoff = dice.sometimes(0.4, rcond=1e-3)
    return Problem("pinv", [dice.conditioned(m, n, (min(m, n) + 1) // 2 if cutoff else None)], cutoff)


def lstsq(dice):
    problem = pinv(dice)
    (a,) = problem.inputs
    return Problem("lstsq", [a, dice.columns(len(a))], problem.options)


MAKERS = [cholesky, inverse, solve, gemm, lu, eigh, svd, gram, qr, power, lstsq, pinv]
