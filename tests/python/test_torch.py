"""outcore.torch beside torch.linalg. PyTorch is too large to install for every test run, so these need it
there."""

import numpy as np
import pytest

import outcore

torch = pytest.importorskip("torch")
ours = pytest.importorskip("outcore.torch")

pytestmark = pytest.mark.filterwarnings("error::UserWarning:test_torch")


@pytest.fixture
def tensor(random, gpus):
    def make(*shape, dtype=np.float64):
        return torch.from_numpy(random(*shape, dtype=dtype)).to("cuda" if gpus else "cpu")

    with outcore.Runtime(gpus=gpus):
        yield make


def definite(root):
    return root @ root.mH + torch.eye(root.shape[-1], device=root.device)


def projectors(v):
    """Unlike the vectors, these do not depend on their phases."""
    return v[..., None, :] * v[..., None, :, :].conj()


FUNCTIONS = {
    "cholesky": lambda linalg, a, b: linalg.cholesky(definite(a)),
    "cholesky upper": lambda linalg, a, b: linalg.cholesky(definite(a), upper=True),
    "solve": lambda linalg, a, b: linalg.solve(a, b),
    "solve vector": lambda linalg, a, b: linalg.solve(a, b[..., 0]),
    "solve right": lambda linalg, a, b: linalg.solve(a, b.mT, left=False),
    "triangular": lambda linalg, a, b: linalg.solve_triangular(a, b, upper=True),
    "triangular right": lambda linalg, a, b: linalg.solve_triangular(
        a, b.mH, upper=False, left=False, unitriangular=True
    ),
    "inv": lambda linalg, a, b: linalg.inv(a),
    "slogdet": lambda linalg, a, b: tuple(linalg.slogdet(a)),
    "eigvalsh": lambda linalg, a, b: linalg.eigvalsh(a + a.mH),
    "eigh": lambda linalg, a, b: (lambda w, v: (w, projectors(v)))(*linalg.eigh(a + a.mH, "U")),
    "matmul": lambda linalg, a, b: linalg.matmul(a, b),
    "matmul vectors": lambda linalg, a, b: (
        linalg.matmul(a, v := b.flatten()[:3]),
        linalg.matmul(v, a),
        linalg.matmul(v, v),
    ),
}


@pytest.mark.parametrize("name", FUNCTIONS)
@pytest.mark.parametrize(
    ("leading", "precision"), [((), np.float64), ((), np.complex128), ((2,), np.float64)]
)
def test_values_and_gradients(tensor, name, leading, precision):
    inputs = (
        tensor(*leading, 3, 3, dtype=precision).requires_grad_(),
        tensor(*leading, 3, 2, dtype=precision).requires_grad_(),
    )
    function = FUNCTIONS[name]
    torch.testing.assert_close(function(ours, *inputs), function(torch.linalg, *inputs))
    assert torch.autograd.gradcheck(
        lambda *given: function(ours, *given), inputs, fast_mode=inputs[0].is_cuda
    )


@pytest.mark.parametrize("name", ["cholesky", "solve", "inv", "slogdet", "eigvalsh"])
def test_second_derivatives(tensor, name):
    inputs = tensor(3, 3).requires_grad_(), tensor(3, 2).requires_grad_()
    assert torch.autograd.gradgradcheck(lambda *given: FUNCTIONS[name](ours, *given), inputs, fast_mode=True)


def test_a_positive_definite_likelihood(tensor):
    def likelihood(root, y):
        k = definite(root)
        return (
            y @ ours.solve(k, y, assume="spd", jitter=0.5)
            + ours.slogdet(k, assume="spd", jitter=0.5).logabsdet
            + ours.inv(k, assume="spd").sum()
        )

    assert torch.autograd.gradcheck(likelihood, (tensor(3, 3).requires_grad_(), tensor(3).requires_grad_()))


def test_functions_without_a_gradient(tensor, dtype):
    a, b = tensor(2, 7, 4, dtype=dtype), tensor(2, 7, 3, dtype=dtype)
    close = lambda found, expected: torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-4)  # noqa: E731
    close(ours.svdvals(a), torch.linalg.svdvals(a))
    close(ours.pinv(a), torch.linalg.pinv(a))
    close(ours.lstsq(a, b).solution, torch.linalg.lstsq(a, b).solution)
    close(torch.matmul(*ours.qr(a)), a)
    u, s, vh = ours.svd(a)
    assert u.shape == (2, 7, 7)
    close((u[..., :4] * s[:, None]) @ vh, a)
    with pytest.warns(outcore.GradientWarning):
        ours.svdvals(a.requires_grad_())


def test_in_place_and_errors(tensor):
    a = definite(tensor(40, 40))
    expected = torch.linalg.cholesky(a)
    with pytest.raises(torch.linalg.LinAlgError, match="not positive definite"):
        ours.cholesky(-a)
    with pytest.raises(outcore.UsageError, match="no gradient"):
        ours.cholesky(a.clone().requires_grad_(), overwrite=True)
    assert ours.cholesky(a, out=a) is a
    torch.testing.assert_close(a, expected)


def test_the_current_stream_is_awaited(gpu):
    a = torch.zeros(2000, 2000, device="cuda", dtype=torch.float64)
    ours.cholesky(a + torch.eye(2000, device="cuda"))
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(10**8)
        a.diagonal().add_(4)
        assert ours.cholesky(a).trace() == 4000
