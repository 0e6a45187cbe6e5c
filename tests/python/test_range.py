"""Data near the ends of a type's range gives the right answer, or a warning that names the cause."""

import numpy as np
import pytest

import outcore

pytestmark = pytest.mark.filterwarnings("error")
each_type = pytest.mark.parametrize("dtype", ["f4", "f8", "c8", "c16"])


def warns(text):
    return pytest.warns(outcore.IllConditionedWarning, match=text)


def far_apart(count, dtype):
    """Powers of two from one end of the type's range to the other, in no order."""
    most = np.finfo(dtype).maxexp - 30
    exponents = np.random.default_rng(2).permutation(np.linspace(-most, most, count).round())
    return (2.0**exponents).astype(np.finfo(dtype).dtype)


@each_type
@pytest.mark.parametrize("shape", [(3, 2), (200, 33), (31, 65)])
def test_qr_keeps_the_digits_of_columns_far_apart_in_scale(runtime, random, same, dtype, shape):
    a, scales = random(*shape, dtype=dtype), far_apart(shape[1], dtype)
    q, r = outcore.qr(a * scales, verify=True)
    same(q @ (r / scales), a)
    same(q.conj().T @ q, np.eye(min(shape), dtype=dtype))


@each_type
def test_least_squares_keeps_the_digits_of_columns_far_apart_in_scale(runtime, random, same, dtype):
    a, x = random(200, 33, dtype=dtype), random(33, 2, dtype=dtype)
    scales = far_apart(33, dtype)
    same(outcore.lstsq(a * scales, a @ x, 0)[0] * scales[:, None], x)
    same(outcore.pinv(a * scales, 0) * scales[:, None], np.linalg.pinv(a))
    scales = far_apart(2, dtype)
    same(outcore.lstsq(a, a @ x * scales)[0] / scales, x)


@each_type
@pytest.mark.parametrize("n", [3, 70])
def test_a_subnormal_pivot_is_divided_by(runtime, dtype, n):
    tiny = np.finfo(dtype).smallest_normal / 256
    for place in (0, n // 2):
        a = np.eye(n, dtype=dtype)
        a[place:, place] = tiny / 2
        a[place, place] = tiny
        sign, logarithm = outcore.slogdet(a)
        assert (sign, logarithm) == (1, pytest.approx(np.log(float(tiny))))
        packed, _ = outcore.lu(a, allow_singular=True)
        np.testing.assert_allclose(packed[place + 1 :, place], 0.5)


@each_type
@pytest.mark.parametrize("assume", ["spd", "general"])
def test_a_multiple_of_the_identity_is_well_conditioned_at_any_scale(runtime, same, dtype, assume):
    for scale in (np.finfo(dtype).max / 2, np.finfo(dtype).smallest_normal * 2):
        x = outcore.solve(scale * np.eye(40, dtype=dtype), np.full(40, scale, dtype), assume=assume)
        same(x, np.ones(40, dtype))
        assert 0.3 < 40 * outcore.last_report()["result"]["rcond"] < 3
        same(scale * outcore.inv(scale * np.eye(40, dtype=dtype), assume=assume), np.eye(40, dtype=dtype))


def test_an_input_that_underflows_the_type_is_named(runtime):
    with warns("row 0 of .* is too small for f32.*dtype=f64"):
        outcore.eigvalsh(1e-60 * np.eye(3), dtype="f4")
    tall = np.ones((100, 40))
    tall[:, 35] = 1e-42
    for call in (outcore.convert, outcore.svdvals, outcore.gram):
        with warns("column 35 of .* is too small for f32"):
            call(tall, dtype="f4")
    with pytest.raises(outcore.NumericalError, match="too small for f32.*not positive definite"):
        outcore.cholesky(1e-60 * np.eye(3), dtype="f4")


def test_entries_that_underflow_beside_larger_ones_are_no_cause_for_alarm(runtime, same):
    distances = np.subtract.outer(np.arange(70.0), np.arange(70.0))
    a = np.exp(-(distances**2))
    same(outcore.eigvalsh(a, dtype="f4"), np.linalg.eigvalsh(a).astype("f4"))


def test_an_option_that_underflows_the_type_is_named(runtime):
    a = np.eye(3, dtype="f4")
    with warns("alpha is too small for f32"):
        outcore.matmul(1e20 * a, 1e10 * a, alpha=1e-50)
    with warns("beta is too small for f32"):
        outcore.matmul(a, a, add=a, beta=1e-50)
    with warns("jitter is too small for f32"):
        outcore.cholesky(a, jitter=1e-50)
    assert outcore.matmul(1e20 * a, 1e10 * a, alpha=1e-50, dtype="f8")[0, 0] == pytest.approx(
        1e-20, rel=1e-6, abs=0
    )


@each_type
def test_a_result_that_underflows_is_warned_of(runtime, dtype):
    scale = np.finfo(dtype).smallest_normal ** np.finfo(dtype).dtype.type(0.75)
    small, large = (factor * np.eye(40, dtype=dtype) for factor in (scale, 1 / scale))
    for call in (
        lambda: outcore.matmul(small, small),
        lambda: outcore.matmul(small, small, alpha=float(1 / scale)),
        lambda: outcore.eigvalsh(small, metric=large),
        lambda: outcore.gram(small),
        lambda: outcore.power(small, 2),
        lambda: outcore.power(large, -2),
        lambda: outcore.solve(large, small),
        lambda: outcore.solve(large, small, assume="spd"),
        lambda: outcore.inv(large, assume="cholesky"),
        lambda: outcore.lstsq(large, small),
    ):
        with warns("the result underflows"):
            call()


def test_a_result_that_is_truly_zero_is_no_cause_for_alarm(runtime):
    a = np.eye(40)
    assert not outcore.matmul(a[:20], a[:, 20:]).any()
    assert not outcore.matmul(a, a, alpha=0).any()
    assert not outcore.solve(a, 0 * a).any()
    assert not outcore.lstsq(a[:, :20], a[:, 20:])[0].any()
    assert not outcore.power(0 * a, 2).any()


@each_type
def test_a_by_product_that_alone_overflows_does_not_cost_the_solution(runtime, dtype):
    large = np.finfo(dtype).max / 4
    a, b = np.full((40, 1), large, dtype), np.tile(np.array([large, 3 * large], dtype), 20)
    x, residuals, rank, values = outcore.lstsq(a, b)
    assert (x, rank) == (pytest.approx(2), 1)
    assert np.isposinf(residuals[0])
    assert np.isposinf(values[0])
    assert "given as Inf" in outcore.last_report()["notes"][-1]
