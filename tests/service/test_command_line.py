"""The client's commands, as processes, against a real service."""

import csv
import json
import os
import pty
import re
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from tests.processes import RLYARD, free_port

QUICK = ["--algorithm", "ppo", "--steps", "1", "--engine", "eager"]
ENDLESS = ["CartPole-v1", "--algorithm=ppo", "--engine=eager", "--max-seconds=600", "--max-episode-steps=10"]
FAULTY = ["Faulty-v0", "--env-params.after", "3"]
HOSTILE = '=1+1 \x1b]0;title\x07\x1b[2J\x9b31m\r\n\u202e[bold]<b>x</b> {task.id} "é'


def start(service, *words, env=None, **options):
    # A proxy that is set for other hosts must not be asked for this one.
    settings = {"RLYARD_URL": service.url, "http_proxy": f"http://127.0.0.1:{free_port()}", "no_proxy": ""}
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
    return subprocess.Popen([RLYARD, *words], env=os.environ | settings | (env or {}), **streams)


def rlyard(service, *words, status=0, **options):
    process = start(service, *words, **options)
    printed, complaints = process.communicate(timeout=120)
    assert process.returncode == status, printed + complaints
    return printed, complaints


def result(service, *words, **options):
    return json.loads(rlyard(service, *words, "--json", **options)[0])


def complaint(service, *words, **options):
    """The one line that a failed command prints."""
    printed, complaints = rlyard(service, *words, status=1, **options)
    assert (printed, complaints.count("\n")) == ("", 1), complaints
    return complaints


@pytest.fixture(scope="module")
def trained(service):
    return [service.train(env="CartPole-v1", algorithm="ppo", steps=1, seed=seed) for seed in (0, 1)]


def test_train_passes_any_field_and_ends_with_a_curl_that_works(service):
    fields = ["--eval-episodes", "1e1", "--params.gamma=.5", "--params.policy-hidden", "[8, 8]", "--name", "007"]
    words = ["train", *fields, "CartPole-v1", *QUICK, "--target-return", "-1e3", "--deploy", "from-the-command-line"]
    printed, complaints = rlyard(service, *words, env={"FORCE_COLOR": "1", "RLYARD_KEY": "never-shown"})
    job = service.job(printed.split()[0])
    spec, params = job["spec"], job["spec"]["params"]
    assert (spec["eval_episodes"], spec["name"], spec["target_return"]) == (10, "007", -1000)
    assert (params["gamma"], params["policy_hidden"]) == (0.5, [8, 8])
    assert "/deployments/from-the-command-line/act" in printed
    answer = subprocess.check_output(["sh", "-c", printed.splitlines()[-1]], timeout=60)
    assert json.loads(answer)["policy_id"] == job["policy_id"]
    assert complaints == f"Following {job['id']}. Ctrl-C detaches.\n", "Piped output has no progress bar."
    assert ("\x1b" in printed, "never-shown" in printed, "Bearer $RLYARD_KEY" in printed) == (False, False, True)


def test_a_missed_target_or_a_failure_is_a_non_zero_exit(service):
    missed = result(service, "train", "CartPole-v1", *QUICK, "--target-return", "1e6", status=1)
    assert (missed["status"], missed["reached_target"]) == ("succeeded", False)
    words = ["train", *FAULTY, *QUICK, "--env-params.fault", "raises"]
    assert "the valve is stuck" in rlyard(service, *words, status=1)[1].splitlines()[-1]


def test_a_terminal_has_a_progress_bar_and_ctrl_c_detaches(service):
    screen, terminal = pty.openpty()
    settings = {"TERM": "xterm", "COLUMNS": "80"}
    with start(
        service, "train", *ENDLESS, "--name", HOSTILE, stdout=terminal, stderr=terminal, env=settings
    ) as process:
        os.close(terminal)
        shown = b""
        while not re.search(rb"return \d.* steps .* [1-9][\d,.]*/s .* \d:\d\d:\d\d left", shown):
            shown += os.read(screen, 4096)
        process.send_signal(signal.SIGINT)
        with suppress(OSError):  # How a terminal says that it has been closed.
            while True:
                shown += os.read(screen, 4096)
    os.close(screen)
    assert process.returncode == 130
    assert "━" in shown.decode()
    assert b"\x1b]0;" not in shown
    (job_id,) = re.findall(r"To cancel it: rlyard cancel (\w+)", shown.decode())
    assert service.job(job_id)["status"] == "running"

    rlyard(service, "cancel", job_id)
    steps = result(service, "follow", job_id, status=1)["progress"]["steps"]
    resumed = result(service, "resume", job_id, "--steps", str(steps + 10))
    assert (resumed["status"], resumed["attempt"]) == ("succeeded", 2)


def test_a_hostile_name_stays_text_in_the_terminal_and_the_csv(service, tmp_path):
    printed, _ = rlyard(service, "train", "CartPole-v1", *QUICK, "--name", HOSTILE)
    job_id = printed.split()[0]
    escaped = r'=1+1 \x1b]0;title\x07\x1b[2J\x9b31m\r\n\u202e[bold]<b>x</b> {task.id} "é'
    assert escaped in printed
    _, row = rlyard(service, "jobs", "--limit", "1")[0].splitlines()
    assert (row.split()[0], row.endswith(escaped)) == (job_id, True)
    as_json, _ = rlyard(service, "show", job_id, "--json")
    assert as_json.replace("\n", "").isprintable()
    assert json.loads(as_json)["spec"]["name"] == HOSTILE

    rlyard(service, "download", job_id, "metrics", cwd=tmp_path)
    with (tmp_path / f"{job_id}.csv").open(newline="", encoding="utf-8-sig") as file:
        (name,) = {row["name"] for row in csv.DictReader(file)}
    assert name.startswith("'=1+1")


def test_deploy_act_roll_back_and_download(service, trained, tmp_path):
    first, second = (job["policy_id"] for job in trained)
    rlyard(service, "deploy", "by-hand", trained[0]["id"], "--defaults.details", "true")
    assert "probabilities" in result(service, "act", "by-hand", "[0, 0, 1e-3, 0]")["details"]
    canary = result(service, "deploy", "by-hand", second, "--canary", "by-hand", "--share", "0.25")["canary"]
    assert canary == {"policy_id": first, "share": 0.25}
    assert re.search(rf"by-hand +2 +{second} +{first} \(25%\)", rlyard(service, "deployments")[0])
    assert rlyard(service, "rollback", "by-hand")[0].startswith(f"by-hand serves {first}.")
    assert "no earlier revision" in complaint(service, "rollback", "by-hand")

    batch = [[0, 0, -1, 0], [0, 0, 1, 0]]
    printed, _ = rlyard(service, "act", trained[1]["id"], "--observations", str(batch))
    assert json.loads(printed) == service.act(second, observations=batch)["actions"]
    rlyard(service, "download", "by-hand", "-o", tmp_path / "policy.onnx")
    assert (tmp_path / "policy.onnx").read_bytes() == service.onnx(first)


def test_evaluate_and_sweep_print_their_rankings(service, trained):
    printed, _ = rlyard(service, "evaluate", trained[0]["id"], trained[1]["policy_id"], "--episodes", "4")
    results = service.call("GET", f"/v1/evaluations/{printed.split()[0]}")["results"]
    rows = [line.split() for line in printed.splitlines()[3:]]
    assert [(row[0], float(row[1])) for row in rows] == [
        (job["policy_id"], pytest.approx(each["mean_return"], rel=1e-3))
        for job, each in zip(trained, results, strict=True)
    ]

    printed, _ = rlyard(service, "sweep", *FAULTY, *QUICK, "--grid", "env_params.fault=raises,none", "--seeds", "3,4")
    assert re.search(r'\n1 .* 2 of 2 +env_params.fault="none"\n2 .* 0 of 2 .*"raises"\n.* the valve is stuck', printed)
    sweep_id = printed.split()[0]
    assert rlyard(service, "sweeps", "--limit", "1")[0].splitlines()[1].startswith(sweep_id)
    jobs = result(service, "jobs", "--sweep", sweep_id, "--status", "succeeded")["items"]
    assert {job["spec"]["seed"] for job in jobs} == {3, 4}


def test_a_job_whose_algorithm_is_not_chosen_yet_is_listed(service):
    job_id = service.submit(env="Cue-v0", max_env_copies=1, queue="nobody")
    _, row = rlyard(service, "jobs", "--limit", "1")[0].splitlines()
    assert row.split()[:4] == [job_id, "queued", "Cue-v0", "-"]
    assert "No algorithm yet on Cue-v0" in rlyard(service, "show", job_id)[0]
    service.call("DELETE", f"/v1/jobs/{job_id}", 204)


def test_a_sweep_whose_jobs_were_all_deleted_ends_as_cancelled(service):
    sweep = service.call("POST", "/v1/sweeps", 201, json={"base": {"env": "Cue-v0", "queue": "nobody"}})
    service.call("DELETE", f"/v1/jobs/{sweep['results'][0]['job_ids'][0]}", 204)
    assert rlyard(service, "follow", sweep["id"], status=1)[1] == "rlyard: it was cancelled.\n"


def test_a_spreadsheet_is_uploaded_under_its_files_name(service, tmp_path):
    file = tmp_path / "toss.CSV"
    file.write_text("state;action;next_state;probability;reward\nhere;toss;here;1;0,5\n", "utf-8-sig", newline="\r\n")
    printed, _ = rlyard(service, "upload", file)
    assert 'Observations: Discrete(1), such as "here"\nActions: Discrete(1)' in printed
    assert rlyard(service, "check", "toss")[0] == printed
    assert "Observations: Discrete(" in rlyard(service, "check", "rlyard/AliasedGridworld-v0")[0]


def test_a_simulator_is_uploaded_as_an_editor_saved_it(own_service, tmp_path):
    own_service.up("--allow-env-uploads", command="api")
    source = (Path(__file__).parents[2] / "examples/inventory.py").read_text()
    (file := tmp_path / "shop.py").write_text(source, "utf-8-sig", newline="\r\n")
    printed, _ = rlyard(own_service, "upload", file, "--id", "Shop-v1")
    assert printed.startswith("Shop-v1 is ready, with episodes of up to 365 steps.\nObservations: Box(4), such as [")
    file.write_text(source, "utf-16")
    assert "shop.py: expected Python in UTF-8" in complaint(own_service, "upload", file)


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["upload", "machine.xlsx"], "machine.xlsx: expected a .csv"),
        (["check", "../jobs"], "There is no environment '../jobs'"),
        (["train", "CartPole-v1", "--stpes", "5"], "Did you mean 'steps'?"),
        (["train", "CartPole-v1", "--steps", "many"], "steps: input should be a valid integer; got 'many'."),
        (["train", "CartPole-v1", "--params.gamma", ".nan"], "params.gamma"),
        (["train", "CartPole-v1", "--seed"], "--seed: expected a value"),
        (["train", "-f", "absent.yaml"], "absent.yaml: No such file"),
        (["follow", "nothing\x1b[2J"], "job"),
        (["rollback", ".."], "expected an id or a deployment's name"),
        (["jobs", "--url", "127.0.0.1:port"], "--url: expected an address"),
    ],
)
def test_a_mistake_is_one_line(service, words, expected):
    assert expected in complaint(service, *words)


def test_a_url_that_is_not_the_services_is_one_line(service):
    assert "/elsewhere/v1/jobs answered 404" in complaint(service, "jobs", "--url", f"{service.url}/elsewhere")
    assert "Invalid port" in complaint(service, "jobs", "--url", f"127.0.0.1:{service.port + 2**16}")


def test_a_service_that_is_down_or_wants_a_key_is_one_line(own_service):
    assert f"no answer from {own_service.url}" in complaint(own_service, "train", "CartPole-v1")
    own_service.environment["RLYARD_API_KEYS"] = "right-key"
    own_service.up(command="api")
    assert "needs a key. Set RLYARD_KEY" in complaint(own_service, "jobs")
    refused = complaint(own_service, "train", "CartPole-v1", "--key", "wrong-key")
    assert ("does not accept this key" in refused, "wrong-key" in refused) == (True, False)
    assert result(own_service, "jobs", env={"RLYARD_KEY": "right-key"})["items"] == []


def test_help_imports_nothing_slow():
    printed = subprocess.run([sys.executable, "-X", "importtime", RLYARD, "--help"], capture_output=True, text=True)
    imported = set(re.findall(r"\| +(\w+)$", printed.stderr, re.MULTILINE))
    assert "typer" in imported
    assert not imported & {"httpx", "ruamel", "numpy", "pydantic", "fastapi", "sqlalchemy", "torch"}
