import numpy as np
import pytest

import outcore


def interrupt_once_saved(folder):
    def progress(fraction, stage):
        if (folder / "outcore.checkpoint").exists():
            raise KeyboardInterrupt

    return {"checkpoint": folder, "checkpoint_every": 0, "progress": progress}


def test_an_interrupted_call_continues(tmp_path, gpus):
    a = np.random.default_rng(0).standard_normal((120, 120))
    with outcore.Runtime(tile=8, gpus=gpus), pytest.raises(KeyboardInterrupt):
        outcore.inv(a, **interrupt_once_saved(tmp_path))
    with pytest.raises(ValueError, match="another input"):
        outcore.inv(a.T, checkpoint=tmp_path)
    x = outcore.inv(a, checkpoint=tmp_path)
    assert outcore.last_report()["resumed"]
    np.testing.assert_allclose(a @ x, np.eye(120), atol=1e-10)
    assert list(tmp_path.iterdir()) == []


def test_a_call_continues_in_the_method_that_it_fell_back_to(tmp_path, gpus):
    root = np.random.default_rng(0).standard_normal((120, 5))
    k = outcore.kernel(root, lengthscale=1e4)
    with outcore.Runtime(tile=8, gpus=gpus):
        outcore.cholesky(k, jitter="auto")
        jitter = outcore.last_report()["result"]["jitter"]

        def stop_late(fraction, stage):
            if fraction > 0.7 and (tmp_path / "outcore.checkpoint").exists():
                raise KeyboardInterrupt

        with pytest.raises(KeyboardInterrupt):
            outcore.cholesky(k, jitter="auto", checkpoint=tmp_path, checkpoint_every=0, progress=stop_late)
        factor = outcore.cholesky(k, jitter="auto", checkpoint=tmp_path)
    report = outcore.last_report()
    assert report["resumed"] and report["result"]["jitter"] == jitter > 0
    np.testing.assert_allclose(factor @ factor.T, np.asarray(k) + jitter * np.eye(120), atol=1e-13, rtol=0)
