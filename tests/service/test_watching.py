"""Live events, curves and videos."""

import csv
import io
import itertools
import json
import signal

import av
import numpy as np
import pytest

from tests.processes import eventually

ENDLESS = {"env": "Cue-v0", "max_seconds": 300, "eval_every": 200}


def events(service, job_id, headers=None, **query):
    """Each event's name, id and data."""
    with service.http.stream("GET", f"/v1/jobs/{job_id}/events", params=query, headers=headers) as response:
        assert response.headers["content-type"].startswith("text/event-stream")
        fields = {}
        for line in response.iter_lines():
            name, _, value = line.partition(": ")
            fields[name] = value
            if not line and "event" in fields:
                yield fields.pop("event"), fields["id"], json.loads(fields["data"])


def test_events_go_on_after_a_dropped_connection_with_nothing_lost_or_repeated(service):
    job_id = service.submit(**ENDLESS)
    first = events(service, job_id)
    seen = list(itertools.islice((event for event in first if event[0] == "metric"), 2))
    first.close()
    eventually(lambda: len(service.metrics(job_id)) > 3)
    second = events(service, job_id, {"Last-Event-ID": seen[-1][1]})
    seen += itertools.takewhile(lambda event: event[0] != "job", second)
    service.call("POST", f"/v1/jobs/{job_id}/cancel")
    seen += second
    assert [data for name, _, data in seen if name == "metric"] == service.metrics(job_id)
    assert (seen[-1][0], seen[-1][2]) == ("end", service.ended(job_id, "cancelled"))
    service.refusal("GET", f"/v1/jobs/{job_id}/events", headers={"Last-Event-ID": "last"})


def test_an_open_stream_does_not_hold_up_a_shutdown(own_service):
    api = own_service.up(command="api")
    stream = events(own_service, own_service.submit(**ENDLESS))
    assert next(stream)[2]["status"] == "queued"
    api.send_signal(signal.SIGTERM)
    assert list(stream) == []
    assert (api.wait(20), "ERROR" in own_service.log()) == (0, False)


def test_a_long_curve_is_thinned_and_keeps_its_checks_and_its_end(service):
    job_id = service.train(env="Cue-v0", steps=1)["id"]
    service.query(f"DELETE FROM metrics WHERE job_id = '{job_id}'")
    service.query(
        'INSERT INTO metrics (job_id, steps, seconds, "values", is_check) '
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION SELECT i + 1 FROM n WHERE i < 6001) "
        f"SELECT '{job_id}', i, i, '{{}}', i % 997 = 0 FROM n"
    )
    path = f"/v1/jobs/{job_id}/metrics"
    thinned = service.call("GET", f"{path}?points=50")["items"]
    steps = [point["steps"] for point in thinned]
    assert len(steps) == 50
    assert {*range(997, 6001, 997), 6001} < set(steps)
    assert 0 < min(np.diff(steps)) <= max(np.diff(steps)) < 2 * 6001 / 49
    assert [data for name, _, data in events(service, job_id, points=50) if name == "metric"] == thinned
    assert [data["steps"] for name, _, data in events(service, job_id) if name == "metric"] == list(range(1, 6002))
    assert len(service.http.get(f"{path}.csv").text.splitlines()) == 6002


@pytest.mark.parametrize(
    ("name", "cell"),
    [
        ('plain, "quoted" é', 'plain, "quoted" é'),
        ("=1+1", "'=1+1"),
        ("\t@SUM(A1)", "' @SUM(A1)"),
        ("a;-1\r\n\x1b[2J", "a;'-1   [2J"),
    ],
)
def test_the_csv_holds_the_curve_and_a_name_stays_text(service, name, cell):
    job_id = service.train(env="Cue-v0", algorithm="vpg", steps=1, env_params={"stake": -1}, name=name)["id"]
    rows = list(csv.DictReader(io.StringIO(service.http.get(f"/v1/jobs/{job_id}/metrics.csv").text)))
    assert {row.pop("name") for row in rows} == {cell}
    numbers = [{key: float(value) for key, value in row.items() if value and key != "job_id"} for row in rows]
    assert numbers == [point.pop("values") | point for point in service.metrics(job_id)]


def filmed(service, **spec):
    policy_id = service.train(**spec, steps=1, eval_episodes=1)["policy_id"]
    response = service.http.get(f"/v1/policies/{policy_id}/video")
    assert (response.status_code, response.headers["content-type"]) == (200, "video/webm"), response.text
    with av.open(io.BytesIO(response.content)) as video:
        frames = [frame.to_ndarray(format="rgb24").astype(int) for frame in video.decode()]
    assert np.abs(frames[0] - frames[-1]).max() > 50
    return response, frames


def test_a_video_shows_the_whole_episode(service):
    response, frames = filmed(service, env="CartPole-v1", algorithm="vpg")
    steps = float(response.headers["X-Episode-Return"])
    assert (len(frames), frames[0].shape) == (1 + np.ceil(steps / 2), (400, 600, 3))
    assert response.headers["X-Episode-Complete"] == "true"
    assert service.http.get(response.url, headers={"Range": "bytes=10-19"}).content == response.content[10:20]


@pytest.mark.slow
@pytest.mark.parametrize("env", ["HalfCheetah-v5", "LunarLander-v3", "Taxi-v4", "ALE/Pong-v5"])
def test_each_family_of_environments_renders_without_a_display(service, env):
    filmed(service, env=env, max_episode_steps=20)


def test_an_environment_that_cannot_render_says_so(service):
    policy_id = service.train(env="Cue-v0", steps=1)["policy_id"]
    assert service.refusal("GET", f"/v1/policies/{policy_id}/video", 409).startswith("Cue-v0 cannot render")


def test_a_video_takes_no_copy_of_an_environment_whose_copies_are_rationed(service):
    policy_id = service.train(env="Cue-v0", steps=1)["policy_id"]
    rationing = service.submit(env="Cue-v0", max_env_copies=1, queue="nobody")
    assert rationing in service.refusal("GET", f"/v1/policies/{policy_id}/video", 409)
    service.call("DELETE", f"/v1/jobs/{rationing}", 204)
