"""The functions of torch.linalg, within Outcore's memory budgets.

They take tensors, and return tensors on the same device. Each also takes the options of the function of the
same name in `outcore`, such as `runtime`. Gradients flow through cholesky, solve, solve_triangular, inv,
slogdet, eigh, eigvalsh and matmul, and their backward passes run in Outcore too.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import torch
from torch import Tensor

from . import errors, factorizations, linalg, runtime
from .factorizations import QRResult, SVDResult
from .linalg import EighResult, SlogdetResult
from .operands import NewTensor

Keywords: TypeAlias = dict[str, Any]
# Takes the inputs, the results and the results' gradients, and gives a way to compute each input's gradient.
Backward: TypeAlias = Callable[
    [tuple[Tensor, ...], tuple[Tensor, ...], tuple[Tensor, ...]], list[Callable[[], Tensor]]
]


class LinAlgError(errors.NumericalError, torch.linalg.LinAlgError):
    """A numerical failure. It is both an outcore.NumericalError and a torch.linalg.LinAlgError."""


class LstsqResult(NamedTuple):
    """The result of `lstsq`: the `solution`, the squared norm of each column's residual in `residuals`, and
    the `rank` and `singular_values` of A."""

    solution: Tensor
    residuals: Tensor
    rank: Tensor
    singular_values: Tensor


def _run(function: Callable[..., Any], inputs: tuple[Tensor, ...], results: int, **keywords: Any) -> Any:
    """Calls one of Outcore's functions on PyTorch's current stream, with new tensors for its results."""
    device = inputs[0].device
    if any(tensor.device != device for tensor in inputs):
        raise errors.UsageError(
            f"the tensors are on {device} and {inputs[1].device}: move them to one device"
        )
    if device.type == "cuda":
        keywords.setdefault("stream", torch.cuda.current_stream(device).cuda_stream)
    new = NewTensor(lambda shape, dtype: torch.empty(shape, dtype=getattr(torch, dtype.name), device=device))
    if results > 0:
        keywords.setdefault("out", new if results == 1 else (new,) * results)
    try:
        return function(*inputs, **keywords)
    except errors.NumericalError as error:
        raise LinAlgError(str(error)) from None


class _Differentiable(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, compute: Callable[..., Any], differentiate: Backward, *inputs: Tensor) -> Any:
        results = compute(*inputs)
        results = tuple(results) if isinstance(results, tuple) else (results,)
        context.differentiate, context.count = differentiate, len(inputs)
        context.save_for_backward(*inputs, *results)
        return results

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> Any:
        saved = context.saved_tensors
        inputs = saved[: context.count]
        ways = context.differentiate(inputs, saved[context.count :], gradients)
        found = (
            way() if is_needed else None
            for way, is_needed in zip(ways, context.needs_input_grad[2:], strict=True)
        )
        # A real input of a complex computation gets the real part.
        return (
            None,
            None,
            *(
                None
                if gradient is None
                else (gradient if given.is_complex() else gradient.real).to(given.dtype)
                for gradient, given in zip(found, inputs, strict=True)
            ),
        )


def _needs_gradient(*inputs: Tensor) -> bool:
    return torch.is_grad_enabled() and any(tensor.requires_grad for tensor in inputs)


def _over_stack(compute: Callable[..., Any], *inputs: Tensor) -> tuple[Tensor, ...]:
    """Applies a function of matrices to stacks of them. An input of one dimension is shared by all."""

    def parts_for(*members: Tensor) -> tuple[Tensor, ...]:
        results = compute(*members)
        return tuple(results) if isinstance(results, tuple) else (results,)

    if all(tensor.dim() <= 2 for tensor in inputs):
        return parts_for(*inputs)
    leading = torch.broadcast_shapes(*(tensor.shape[:-2] for tensor in inputs))
    if 0 in leading:
        stand_ins = (
            torch.eye(*x.shape[-2:], dtype=x.dtype, device=x.device) if x.dim() > 1 else x for x in inputs
        )
        return tuple(part.new_empty(leading + part.shape) for part in parts_for(*stand_ins))
    members = (x.expand(leading + x.shape[-2:]).flatten(0, len(leading) - 1).unbind() for x in inputs)
    stacks = zip(*itertools.starmap(parts_for, zip(*members, strict=True)), strict=True)
    return tuple(torch.stack(parts).reshape(leading + parts[0].shape) for parts in stacks)


def _apply(
    compute: Callable[..., Any], backward: Backward, inputs: tuple[Tensor, ...], options: Keywords
) -> tuple[Tensor, ...]:
    """`compute` passes `options` on, and with them any `out`."""
    if options.get("out") is None:
        options.pop("out", None)
        if not _needs_gradient(*inputs):
            return _over_stack(compute, *inputs)
        return _over_stack(lambda *members: _Differentiable.apply(compute, backward, *members), *inputs)
    outs = options["out"] if isinstance(options["out"], tuple) else (options["out"],)
    if _needs_gradient(*inputs, *outs):
        raise errors.UsageError(
            "a result that goes to out has no gradient: leave out out, or call under torch.no_grad()"
        )
    options.setdefault("overwrite", True)
    compute(*inputs)
    # Autograd then notices if an earlier step has saved the old entries.
    torch.autograd.graph.increment_version(outs)
    return outs


def _budgets(options: Keywords) -> Keywords:
    """A backward pass runs later, and on another thread, under the runtime of its forward pass."""
    return {"runtime": options.setdefault("runtime", runtime.current())}


def _as_matrix(x: Tensor) -> Tensor:
    return x if x.dim() == 2 else x[:, None]


def matmul(a: Tensor, b: Tensor, /, **options: Any) -> Tensor:
    """Returns the matrix product of a and b. Gradients flow through it.

    Parameters:
        a, b: The matrices, vectors or stacks of matrices to multiply.
        **options: Those of `outcore.matmul`. A product with a gradient takes no op_a, op_b, alpha or add.
    """
    later = _budgets(options) | {"math": options.get("math", "strict")}
    if _needs_gradient(a, b) and options.keys() & {"op_a", "op_b", "alpha", "add"}:
        raise errors.UsageError(
            "a product with a gradient takes no op_a, op_b, alpha or add: use PyTorch's operators"
        )

    def compute(x: Tensor, y: Tensor) -> Tensor:
        product: Tensor = _run(linalg.matmul, (x, y), 1, **options)
        return product[0].clone() if x.dim() == y.dim() == 1 else product

    def backward(
        inputs: tuple[Tensor, ...], _: object, gradients: tuple[Tensor, ...]
    ) -> list[Callable[[], Tensor]]:
        x, y = inputs[0] if inputs[0].dim() == 2 else inputs[0][None], _as_matrix(inputs[1])
        g = gradients[0].reshape(x.shape[0], y.shape[1])
        return [
            lambda: matmul(g, y.mH, **later).reshape(inputs[0].shape),
            lambda: matmul(x.mH, g, **later).reshape(inputs[1].shape),
        ]

    product: Tensor = _apply(compute, backward, (a, b), options)[0]
    is_half = a.dtype == b.dtype and a.dtype in (torch.float16, torch.bfloat16) and "out" not in options
    return product.to(a.dtype) if is_half else product


def _solve(a: Tensor, b: Tensor, left: bool, form: Keywords, options: Keywords) -> Tensor:
    """`form` says what a is, and holds for the backward pass too."""
    if not left:
        if options.get("out") is not None:
            options["out"] = options["out"].mT
        turned = {
            key: {"lower": "upper", "upper": "lower"}.get(form[key], form[key])
            for key in form.keys() & {"assume", "triangle"}
        }
        return _solve(a.mT, b.mT, True, form | turned, options).mT
    later = _budgets(options)

    def backward(
        inputs: tuple[Tensor, ...], results: tuple[Tensor, ...], gradients: tuple[Tensor, ...]
    ) -> list[Callable[[], Tensor]]:
        is_adjoint = form.get("op_a") == "h"
        of_b = _solve(inputs[0], gradients[0], True, form | {"op_a": "n" if is_adjoint else "h"}, dict(later))

        def of_a() -> Tensor:
            first, second = (results[0], of_b) if is_adjoint else (of_b, results[0])
            whole = matmul(-_as_matrix(first), _as_matrix(second).mH, **later)
            beside = int(form.get("unit_diagonal", False))
            return (
                whole.tril(-beside)
                if form["assume"] == "lower"
                else whole.triu(beside)
                if form["assume"] == "upper"
                else whole
            )

        return [of_a, lambda: of_b]

    solution: Tensor = _apply(
        lambda *system: _run(linalg.solve, system, 1, **form, **options), backward, (a, b), options
    )[0]
    return solution


def _form_of(assume: str, options: Keywords) -> Keywords:
    if assume not in ("general", "spd") or "op_a" in options:
        raise errors.UsageError(
            "here assume takes general or spd, and there is no op_a: see solve_triangular, and pass a.mT"
        )
    return {"assume": assume} | {
        key: options.pop(key) for key in ("jitter", "jitter_relative", "triangle") if key in options
    }


def solve(A: Tensor, B: Tensor, *, left: bool = True, assume: str = "general", **options: Any) -> Tensor:
    """Returns the solution X of A X = B. Gradients flow through it.

    Parameters:
        A: A square matrix, or a stack of them.
        B: The right-hand sides. As in PyTorch, a B of shape A.shape[:-1] is a stack of vectors.
        left: If false, solves X A = B instead.
        assume: "general" factors A by LU. "spd" says that A is positive definite, and uses Cholesky.
        **options: Those of `outcore.solve`, except for `op_a`.
    """
    if left and A.dim() > 2 and B.shape == A.shape[:-1]:
        if options.get("out") is not None:
            options["out"] = options["out"][..., None]
        return _solve(A, B[..., None], left, _form_of(assume, options), options)[..., 0]
    return _solve(A, B, left, _form_of(assume, options), options)


def solve_triangular(
    A: Tensor, B: Tensor, *, upper: bool, left: bool = True, unitriangular: bool = False, **options: Any
) -> Tensor:
    """Returns the solution X of A X = B for a triangular A. Gradients flow through it.

    Parameters:
        A: A triangular matrix, or a stack of them. The other triangle is ignored.
        B: The right-hand sides.
        upper: Says whether A is upper or lower triangular.
        left: If false, solves X A = B instead.
        unitriangular: Takes the diagonal of A as ones, whatever is stored there.
        **options: `out`, and those of `outcore.Options`, such as `runtime`.
    """
    side = "upper" if upper else "lower"
    return _solve(A, B, left, {"assume": side, "triangle": side, "unit_diagonal": unitriangular}, options)


def cholesky(A: Tensor, *, upper: bool = False, **options: Any) -> Tensor:
    """Returns the lower triangular factor L with A = L Lᴴ. Gradients flow through it.

    As in PyTorch, only one triangle of A is read. With `out=A` or `overwrite=True` it works in the memory of
    A itself, and then both triangles must hold the matrix.

    Parameters:
        A: A Hermitian positive definite matrix, or a stack of them.
        upper: Reads the upper triangle instead of the lower, and returns Lᴴ.
        **options: Those of `outcore.cholesky`, such as `runtime` and `out`.
    """
    later = _budgets(options)
    if options.get("overwrite") and options.get("out") is None:
        options["out"] = A
    if options.get("out") is not A:
        options.setdefault("triangle", "upper" if upper else "lower")

    def backward(
        _: object, results: tuple[Tensor, ...], gradients: tuple[Tensor, ...]
    ) -> list[Callable[[], Tensor]]:
        """With P the lower triangle of Lᴴ G, the gradient is L⁻ᴴ S L⁻¹ for the Hermitian S that has P / 2 as
        its own."""
        factor, g = (results[0].mH, gradients[0].mH) if upper else (results[0], gradients[0])
        p = matmul(factor.mH, g, **later).tril()
        half = solve_triangular(factor.mH, (p + p.tril(-1).mH) / 2, upper=True, **later)
        return [lambda: solve_triangular(factor, half, upper=False, left=False, **later)]

    result: Tensor = _apply(
        lambda a: _run(linalg.cholesky, (a,), 1, upper=upper, **options), backward, (A,), options
    )[0]
    return result


def inv(A: Tensor, *, assume: str = "general", **options: Any) -> Tensor:
    """Returns the inverse of A. Gradients flow through it, unless only its diagonal is asked for.

    Parameters:
        A: A square matrix, or a stack of them.
        assume: "general" factors A by LU. "spd" says that A is positive definite, and uses Cholesky.
        **options: Those of `outcore.inv`, such as `runtime` and `out`.
    """
    form, later = _form_of(assume, options), _budgets(options)
    if options.get("overwrite") and options.get("out") is None:
        options["out"] = A
    if options.get("diagonal") and _needs_gradient(A):
        raise errors.UsageError(
            "the inverse's diagonal alone has no gradient: take it from the whole inverse"
        )

    def backward(
        _: object, results: tuple[Tensor, ...], gradients: tuple[Tensor, ...]
    ) -> list[Callable[[], Tensor]]:
        return [lambda: -matmul(results[0].mH, matmul(gradients[0], results[0].mH, **later), **later)]

    (result,) = _apply(lambda a: _run(linalg.inv, (a,), 1, **form, **options), backward, (A,), options)
    return result


def slogdet(A: Tensor, *, assume: str = "general", **options: Any) -> SlogdetResult:
    """Returns the sign of det A and the logarithm of its magnitude. Gradients flow through them.

    Parameters:
        A: A square matrix, or a stack of them.
        assume: "general" factors A by LU. "spd" says that A is positive definite, and uses Cholesky.
        **options: Those of `outcore.slogdet`, such as `runtime`.
    """
    form, later = _form_of(assume, options), _budgets(options)

    def compute(a: Tensor) -> tuple[Tensor, ...]:
        return tuple(
            torch.from_numpy(np.asarray(part)).to(a.device)
            for part in _run(linalg.slogdet, (a,), 0, **form, **options)
        )

    def backward(
        inputs: tuple[Tensor, ...], results: tuple[Tensor, ...], gradients: tuple[Tensor, ...]
    ) -> list[Callable[[], Tensor]]:
        of_sign, weight = gradients
        if results[0].is_complex():
            weight = weight + 1j * (results[0].conj() * of_sign).imag
        return [lambda: weight * inv(inputs[0], **form, **later).mH]

    return SlogdetResult(*_apply(compute, backward, (A,), options))


def eigh(A: Tensor, UPLO: str = "L", **options: Any) -> EighResult:
    """Returns the ascending eigenvalues of A, and its eigenvectors as columns.

    Gradients flow through both, unless there is a `metric`. A gradient through the eigenvectors needs all of
    them, and distinct eigenvalues.

    Parameters:
        A: A Hermitian matrix, or a stack of them.
        UPLO: "L" reads only the lower triangle of A, and "U" only the upper.
        **options: Those of `outcore.eigh`, such as `largest` and `runtime`.
    """
    later = _budgets(options)
    if "metric" in options and _needs_gradient(A):
        raise errors.UsageError("the eigenproblem with a metric has no gradient")

    def backward(
        _: object, results: tuple[Tensor, ...], gradients: tuple[Tensor, ...]
    ) -> list[Callable[[], Tensor]]:
        (w, v), (of_w, of_v) = results, gradients
        if not of_v.requires_grad and not of_v.any():
            return [lambda: matmul(v * of_w, v.mH, **later)]
        if v.shape[0] != v.shape[1]:
            raise errors.UsageError(
                "a gradient through the eigenvectors needs all of them: leave out largest, smallest and index"
            )
        turns = matmul(v.mH, of_v, **later)
        gaps = w - w[:, None] + torch.eye(len(w), dtype=w.dtype, device=w.device)
        inner = ((turns - turns.mH) / (2 * gaps)).diagonal_scatter(of_w.to(v.dtype))
        return [lambda: matmul(v, matmul(inner, v.mH, **later), **later)]

    return EighResult(
        *_apply(lambda a: _run(linalg.eigh, (a,), 2, UPLO=UPLO, **options), backward, (A,), options)
    )


def _without_gradient(
    function: Callable[..., Any], inputs: tuple[Tensor, ...], results: int, options: Keywords
) -> Any:
    """Outcore's own function warns if an input wants a gradient."""
    if options.get("out") is None:
        options.pop("out", None)
        return _over_stack(lambda *members: _run(function, members, results, **options), *inputs)
    found = _run(function, inputs, results, **{"overwrite": True, **options})
    return found if isinstance(found, tuple) else (found,)


def eigvalsh(A: Tensor, UPLO: str = "L", **options: Any) -> Tensor:
    """Returns the ascending eigenvalues of A. Gradients flow through them.

    If A requires a gradient, the eigenvectors are computed too, since the backward pass needs them.

    Parameters:
        A: A Hermitian matrix, or a stack of them.
        UPLO: "L" reads only the lower triangle of A, and "U" only the upper.
        **options: Those of `outcore.eigvalsh`, such as `largest` and `runtime`.
    """
    values: Tensor = (
        eigh(A, UPLO, **options)
        if _needs_gradient(A)
        else _without_gradient(linalg.eigvalsh, (A,), 1, options | {"UPLO": UPLO})
    )[0]
    return values


def qr(A: Tensor, mode: str = "reduced", **options: Any) -> QRResult:
    """Returns Q and R with A = Q R. No gradient flows through them.

    Parameters:
        A: A matrix, or a stack of them.
        mode: "reduced" gives the thin factors, "complete" a square Q, and "r" an empty Q.
        **options: Those of `outcore.qr`, such as `runtime` and `out`.
    """
    found = _without_gradient(factorizations.qr, (A,), 1 if mode == "r" else 2, options | {"mode": mode})
    return QRResult(A.new_empty(0), *found) if mode == "r" else QRResult(*found)


def svd(A: Tensor, full_matrices: bool = True, **options: Any) -> SVDResult:
    """Returns U, S and Vh with A = U diag(S) Vh. No gradient flows through them.

    Parameters:
        A: A matrix, or a stack of them.
        full_matrices: Makes U and Vh square. It is on by default, as in PyTorch.
        **options: Those of `outcore.svd`, such as `largest` and `runtime`.
    """
    return SVDResult(
        *_without_gradient(factorizations.svd, (A,), 3, options | {"full_matrices": full_matrices})
    )


def svdvals(A: Tensor, **options: Any) -> Tensor:
    """Returns the singular values of A, in descending order. No gradient flows through them.

    Parameters:
        A: A matrix, or a stack of them.
        **options: Those of `outcore.svdvals`, such as `largest` and `runtime`.
    """
    values: Tensor = _without_gradient(factorizations.svdvals, (A,), 1, options)[0]
    return values


def pinv(A: Tensor, **options: Any) -> Tensor:
    """Returns the pseudo-inverse of A. No gradient flows through it.

    Parameters:
        A: A matrix, or a stack of them.
        **options: Those of `outcore.pinv`, such as `rtol` and `runtime`.
    """
    inverse: Tensor = _without_gradient(factorizations.pinv, (A,), 1, options)[0]
    return inverse


def lstsq(A: Tensor, B: Tensor, rcond: float | None = None, **options: Any) -> LstsqResult:
    """Returns the least-squares solution of A X = B, in an `LstsqResult`. No gradient flows through it.

    As with PyTorch's default drivers, the singular values are empty, unless `singular_values=True`.

    Parameters:
        A: A matrix, or a stack of them.
        B: The right-hand sides.
        rcond: Singular values up to this multiple of the largest count as zero.
        **options: Those of `outcore.lstsq`, such as `ridge` and `runtime`.
    """

    def solve_one(a: Tensor, b: Tensor, **keywords: Any) -> tuple[Tensor, ...]:
        x, *rest = factorizations.lstsq(a, b, rcond, **keywords)
        return x, *(
            a.new_empty(0).real if part is None else torch.as_tensor(part, device=a.device) for part in rest
        )

    return LstsqResult(*_without_gradient(solve_one, (A, B), 1, {"singular_values": False} | options))
