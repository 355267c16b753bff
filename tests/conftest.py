import os

import pytest

import tests.envs  # noqa: F401
from tests.processes import Service


@pytest.fixture(scope="session", autouse=True)
def _private_settings(tmp_path_factory, worker_id):
    """No test reads the developer's settings, and every run starts with nothing compiled."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("RLYARD_")]:
            patch.delenv(name)
        this_run = tmp_path_factory.getbasetemp()
        patch.setenv("RLYARD_CACHE_DIR", str((this_run if worker_id == "master" else this_run.parent) / "cache"))
        yield


@pytest.fixture(scope="session")
def service(tmp_path_factory, _private_settings):
    """One `rlyard up` for all the tests that do not kill it."""
    with Service(tmp_path_factory.mktemp("service"), probe_seconds=3, hang_seconds=3, checkpoint_seconds=0.5) as shared:
        shared.up()
        yield shared


@pytest.fixture
def own_service(tmp_path):
    """Not started yet. Its leases are short, so that recovery is quick."""
    with Service(tmp_path, lease_seconds=2, checkpoint_seconds=0.3) as own:
        yield own
