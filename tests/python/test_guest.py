"""Signals, threads and other GPU libraries in the same process."""

import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import outcore


def python(code, **variables):
    environment = os.environ | {"PYTHONPATH": str(Path(outcore.__file__).parents[1])} | variables
    done = subprocess.run(
        [sys.executable, "-c", code], env=environment, capture_output=True, text=True, timeout=120
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_ctrl_c_stops_a_run_while_other_threads_go_on(tmp_path):
    interrupt = threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT])  # it needs the GIL
    interrupt.start()
    with pytest.raises(KeyboardInterrupt), outcore.Runtime(gpus=0, cpus=1, host_memory="256MiB", tile=512):
        outcore.cholesky("gen:spd:12000", out=tmp_path / "l.npy")
    assert list(tmp_path.iterdir()) == []
    assert outcore.gram([[3]]) == 9


def test_progress_can_stop_a_run():
    def slow(rows, columns):
        time.sleep(0.01)
        return np.ones((32, 32))

    def refuse(fraction, stage):
        raise TimeoutError(fraction)

    with pytest.raises(TimeoutError) as caught, outcore.Runtime(tile=32, gpus=0, cpus=2):
        outcore.gram(outcore.from_function(slow, (640, 640)), progress=refuse)
    assert caught.value.args[0] < 1


def test_threads_keep_to_the_runtime_that_started_them(definite, same):
    def invert(a):
        same(outcore.inv(a, assume="spd"), np.linalg.inv(a))
        return outcore.last_report()["shape"][0], outcore.last_report()["tile"]

    with outcore.Runtime(tile=16, gpus=0), ThreadPoolExecutor(4) as pool:
        assert list(pool.map(invert, map(definite, range(40, 48)))) == [(n, 16) for n in range(40, 48)]


def test_a_fork_during_a_run_is_refused_and_one_after_it_works():
    python("""
import os, threading, warnings, outcore
warnings.simplefilter("ignore")
started, forked = threading.Event(), threading.Event()
def block(rows, columns):
    started.set()
    forked.wait()
    return [[1.0]]
def status_of_child():
    if (child := os.fork()) == 0:
        try:
            outcore.cholesky("gen:spd:99", runtime=outcore.Runtime(tile=32, gpus=0))
        except outcore.UsageError:
            os._exit(2)
        os._exit(0)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
thread = threading.Thread(target=outcore.gram, args=[outcore.from_function(block, (1, 1))])
thread.start()
started.wait()
assert status_of_child() == 2
forked.set()
thread.join()
assert status_of_child() == 0
""")


@pytest.mark.parametrize(
    "call",
    [
        "outcore.eigh(np.eye(50) + 1)",
        "outcore.cholesky('gen:spd:9000', out=outcore.Matrix(), progress=lambda *state: busy.set())",
        "outcore.gram(outcore.from_function(lambda *place: busy.set() or np.ones((500, 500)), (9000, 9000)))",
        "outcore.gram(outcore.from_function(lambda *place: busy.set() or time.sleep(999), (900, 900)))",
    ],
    ids=["short calls", "progress", "callbacks", "a callback that blocks"],
)
def test_exit_while_a_daemon_thread_is_in_a_call(call):
    python(f"""
import threading, time, numpy as np, outcore
busy = threading.Event()
def work():
    with outcore.Runtime(gpus=0, cpus=2, tile=500):
        while True:
            {call}
            busy.set()
for _ in range(2):
    threading.Thread(target=work, daemon=True).start()
busy.wait()
""")


def test_an_exit_handler_can_still_call():
    python("""
import atexit
def last():
    assert outcore.gram([[3]]) == 9
atexit.register(last)
import outcore
""")


def test_gpu_buffers_of_any_layout_on_a_simulated_gpu():
    library = Path(outcore.__file__).parent / "bin/libsimulated-cuda.so"
    if not library.exists():
        pytest.skip("this build has no CUDA support")
    python(
        """
import numpy as np, outcore
outcore.buffers._HOST = 0  # every array now claims to be on GPU 0
a = np.arange(300 * 400).reshape(300, 400) % 97
for dtype in ("f8", "i2"):
    x = a.astype(dtype)
    for view in (x, x.T, x[::-2, ::3], x[:, ::-1], np.broadcast_to(x[0], (9, 400)), x[5]):
        for out in (np.empty(view.shape), np.flip(np.empty(view.shape, order="F"))):
            assert (outcore.convert(view, out=out) == view).all()
z = a + 1j * a[::-1]
factor = np.tril(np.ones((300, 300)))
with outcore.Runtime(gpus=0, tile=130):  # The tiles are square, but for the last ones.
    assert (outcore.convert(z) == z).all()
    np.testing.assert_allclose(outcore.svdvals(z)[:9], np.linalg.svdvals(z)[:9])
    for order in "CF":
        for upper in (False, True):
            out = np.full((302, 303), np.nan, order=order)
            outcore.cholesky(factor @ factor.T, upper=upper, out=out[1:-1, 1:-2])
            assert (out[1:-1, 1:-2] == (factor.T if upper else factor)).all()
            assert np.isnan(out).sum() == out.size - factor.size
""",
        LD_PRELOAD=str(library),
        SIMULATED_GPUS="4096",
    )


@pytest.mark.parametrize("imports", ["torch, outcore", "outcore, torch"])
def test_a_live_tensor_survives_the_first_start_on_a_gpu(gpu, tmp_path, imports):
    pytest.importorskip("torch")
    python(
        f"""
import {imports}
live = torch.arange(2**20, device="cuda")
a = torch.ones(3000, 3000, dtype=torch.float64, device="cuda") + torch.eye(3000, device="cuda")
for _ in range(2):
    x = outcore.inv(a, assume="spd", out=torch.empty_like(a), runtime=outcore.Runtime(gpu_memory="64MiB"))
    assert outcore.last_report()["tasks"]["gpu"] > 0
    assert (a @ x - torch.eye(3000, device="cuda")).abs().max() < 1e-10
    assert live.sum() == 2**19 * (2**20 - 1)
""",
        HOME=str(tmp_path),
    )


@pytest.mark.filterwarnings("ignore::outcore.GradientWarning")
def test_torch_tensors_on_a_gpu(gpu, runtime, random, same):
    torch = pytest.importorskip("torch")
    for device in ("cpu", "cuda"):
        a = torch.tensor(random(90, 140, dtype=complex), device=device, requires_grad=True)
        for x in (a, a.mH, a[::2, 1::3], a.real.bfloat16(), a.real[0].half().expand(4, 140)):
            expected = x.detach().resolve_conj().cpu()
            expected = (expected if x.is_complex() else expected.float()).numpy()
            same(outcore.gram(x), expected.conj().T @ expected)


def test_cupy_arrays_on_a_gpu(gpu, runtime, definite, same):
    cupy = pytest.importorskip("cupy")
    a = definite(70)
    with cupy.cuda.Stream(non_blocking=True):
        x = (2 * cupy.asarray(a[::-1, ::-1]))[::-1, ::-1]
        outcore.cholesky(x, out=x, overwrite=True)
        same(x.get(), np.linalg.cholesky(2 * a))


LOSE_THE_GPU = """
import contextlib, os, cupy, outcore
trap = cupy.RawKernel('extern "C" __global__ void trap() { __trap(); }', "trap")
trap.compile()
def progress(fraction, stage):
    if fraction > 0.1:
        with contextlib.suppress(Exception):
            trap((1,), (1,), ())
try:
    outcore.cholesky("gen:spd:30000", progress=progress, runtime=outcore.Runtime(gpus=1, tile=512))
    raise SystemExit("the fault went unnoticed")
except outcore.InternalError as error:
    assert "failed" in str(error)
assert abs(outcore.slogdet("gen:minij:3000")[1]) < 1e-6
assert outcore.last_report()["tasks"]["gpu"] == 0
os._exit(0)  # or CuPy would complain as it unloads the kernel
"""


def test_a_fault_of_the_gpu_is_an_error_and_the_process_goes_on(gpu):
    pytest.importorskip("cupy")
    python(LOSE_THE_GPU)
