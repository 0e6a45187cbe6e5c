import os
import signal
from pathlib import Path

import campaign
import pytest


def pytest_configure():
    """A shell's background job inherits an ignored SIGINT, and would pass that on to the runs under test."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def public_data():
    if "OUTCORE_TEST_DATA" not in os.environ:
        pytest.skip("OUTCORE_TEST_DATA is unset: it names the folder of public test matrices")
    return Path(os.environ["OUTCORE_TEST_DATA"]).resolve()


@pytest.fixture
def mpirun():
    """Gives the launcher for a number of ranks."""
    if not campaign.BINARY.with_name("outcore-mpi-tests").exists():
        pytest.skip("this build has no MPI")
    return campaign.mpirun
