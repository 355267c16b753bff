"""MuJoCo's tasks."""

import sys

import pytest

from rl.errors import InvalidInputError
from tests.rl.running import Setup


@pytest.mark.parametrize("package", ["mujoco", "imageio"])
def test_a_missing_extra_says_how_to_install_it(package, monkeypatch):
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(InvalidInputError, match=r"env: Hopper-v5 needs an extra. .* pip install '.\[mujoco\]'"):
        Setup(env="Hopper-v5")
    Setup(env="Pendulum-v1")


def test_mujocos_warnings_are_logged_once_and_leave_no_file(tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    job = Setup(env="HalfCheetah-v5")
    for _ in range(2):
        env = job.make_env().unwrapped
        env.reset()
        env.data.qvel[:] = 1e30
        env.do_simulation(env.data.ctrl, 1)
    assert caplog.text.count("The simulation is unstable") == 1
    assert list(tmp_path.iterdir()) == []
