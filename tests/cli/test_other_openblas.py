"""Builds of OpenBLAS other than the usual one, as tests/faults/openblas_builds.cpp presents them."""

import re

import pytest
from hazards import with_stand_in
from simulation import checked_inverse

SERIAL = {"OPENBLAS_BUILD": "SINGLE_THREADED", "OPENBLAS_CALLERS": 1}


def build(outcore, **settings):
    return {"env": with_stand_in(outcore, "openblas-builds", **settings)}


def test_the_stand_in_notices_callers_that_overlap(outcore):
    job = "gram", "gen:random:200", "--tile", 48, "--cpus", 4, "--gpus", 0
    done = outcore(*job, status=None, **build(outcore, OPENBLAS_BUILD="MAX_THREADS=64", OPENBLAS_CALLERS=1))
    assert done.returncode != 0 and "too many threads" in done.stderr


def test_a_serial_build_gets_one_caller(outcore):
    report, notes = checked_inverse(outcore, "--cpus", 8, "--gpus", 0, **build(outcore, **SERIAL))
    assert report["workers"]["cpu"] == 1
    assert "uses 1 of its 8 cores, because this OpenBLAS is a serial build" in notes


def test_doctor_warns_of_a_serial_build(outcore):
    findings = outcore("doctor", "--cpus", 8, "--gpus", 0, **build(outcore, **SERIAL)).stdout
    assert re.search("WARNING.*serial build.*install a threaded OpenBLAS", findings)


@pytest.mark.parametrize("name", ["SINGLE_THREADED USE_LOCKING", "USE_OPENMP MAX_THREADS=64"])
def test_a_build_with_locks_or_openmp_gets_all_workers_with_a_thread_each(outcore, name):
    report, notes = checked_inverse(outcore, "--cpus", 8, "--gpus", 0, **build(outcore, OPENBLAS_BUILD=name))
    assert (report["workers"]["cpu"], notes) == (8, "")


@pytest.mark.parametrize(("own_threads", "callers"), [(64, 64), (8, 42)])
def test_workers_never_outnumber_the_buffers(outcore, own_threads, callers):
    limited = build(outcore, OPENBLAS_BUILD=f"MAX_THREADS={own_threads}", OPENBLAS_CALLERS=callers)
    job = "gemm", "gen:random:160x16", "gen:random:16x160", "--tile", 16, "--verify", "--gpus", 0
    done = outcore(*job, "--cpus", 100, **limited)
    assert f"uses {callers} of its 100 cores" in done.stderr and f"MAX_THREADS={own_threads}" in done.stderr
