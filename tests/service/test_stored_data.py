"""A data directory that an earlier build wrote."""

import json
import shutil
import tarfile

import pytest

from tests.processes import Service
from tests.stored_data import ARCHIVE, answers


def roughly(value):
    """Another CPU may round a network's sums differently."""
    return json.loads(json.dumps(value), parse_float=lambda text: pytest.approx(float(text), abs=1e-4))


def test_its_policies_are_served_and_its_job_resumes(tmp_path):
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(tmp_path, filter="data")
    expected = json.loads((tmp_path / "data/expected.json").read_text())
    with Service(tmp_path, data_dir=tmp_path / "data", database_url="", env_modules="") as service:
        service.up()
        assert answers(service) == roughly(expected["answers"])
        job_id = expected["unfinished"]
        steps = service.job(job_id)["progress"]["steps"]
        service.call("POST", f"/v1/jobs/{job_id}/resume", json={"steps": steps + 500})
        assert service.ended(job_id)["progress"]["steps"] >= steps + 500
        assert f"Attempt 2 starts at step {steps}." in service.job_log(job_id)


def test_a_restore_leaves_its_source_alone_and_a_backup_without_the_files_fails(own_service, tmp_path):
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(tmp_path, filter="data")

    def contents():
        return {file: file.stat().st_mtime_ns for file in (tmp_path / "data").rglob("*")}

    before = contents()
    assert own_service.start("restore", "data").wait(120) == 0
    assert contents() == before
    shutil.rmtree(own_service.data_dir / "files")
    assert own_service.start("backup", "saved").wait(120) == 2
    assert "The copy is incomplete" in own_service.log()
