"""A job with a known answer, all of whose kernels the simulated GPUs have."""

import json

import numpy as np

INVERSE = ["inverse", "gen:ones-plus-identity:300", "--assume=spd", "--tile=48", "--verify", "-o", "x.npy"]


def checked_inverse(outcore, *options, **environment):
    """The report and the messages of a run that gives the right answer."""
    done = outcore(*INVERSE, *options, "--report", "r.json", **environment)
    np.testing.assert_allclose(np.load(outcore.folder / "x.npy"), np.eye(300) - 1 / 301, atol=1e-12)
    return json.loads((outcore.folder / "r.json").read_text()), done.stderr
