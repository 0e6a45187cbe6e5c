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
