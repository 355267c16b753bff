"""A game player, from one request to its moves."""

import json
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.processes import Service, eventually

QUICK = {"algorithm": "mcts", "eval_episodes": 1, "max_episode_steps": 1}


@pytest.fixture(scope="module")
def chess(service):
    return service.train(env="games/chess", deploy="chess", **QUICK)["policy_id"]


def test_self_play_is_the_default_and_its_player_is_served_with_details(service):
    assert service.call("GET", "/v1/environments/games/tic_tac_toe")["algorithms"] == ["expert_iteration", "mcts"]
    job = service.train(env="games/tic_tac_toe", steps=500, eval_episodes=4, deploy="noughts")
    assert job["spec"]["algorithm"] == "expert_iteration"
    policy = service.call("GET", f"/v1/policies/{job['policy_id']}")
    assert (policy["kind"], policy["evaluation"]["episodes"]) == ("game", 4)
    assert service.ask("noughts", **policy["example_request"])["action"] in range(9)
    service.refusal("GET", f"/v1/policies/{job['policy_id']}/onnx", 409)

    answer = service.ask("noughts", observations=[{"moves": [0, 3, 1, 4]}, {"moves": [0, 4, 1]}], details=True)
    win, block = answer["details"]
    assert answer["actions"] == [2, 2]
    assert (win["value"], win["outcome"], win["legal_moves"]) == (1, "win", [])
    assert (block["outcome"], block["legal_moves"]) == (None, [3, 5, 6, 7, 8])
    assert max(block["visits"], key=block["visits"].get) == "2"

    warm = {"observations": [{"moves": []}] * 30, "simulations": 0, "temperature": 1, "seed": 0}
    assert service.ask("noughts", **warm) == service.ask("noughts", **warm)
    assert len(set(service.ask("noughts", **warm)["actions"])) > 3
    service.deploy("noughts", job["policy_id"], defaults={"simulations": 3, "details": True})
    assert sum(service.ask("noughts", observation={"moves": []})["details"]["visits"].values()) == 3


def test_players_are_compared_on_the_same_games(service):
    strong, weak = (
        service.train(env="games/connect_four", **QUICK, params={"simulations": count})["policy_id"]
        for count in (300, 1)
    )
    body = {"env": "games/connect_four", "episodes": 20, "candidates": [{"policy_id": weak}, {"policy_id": strong}]}
    started = service.call("POST", "/v1/evaluations", 201, json=body | {"max_episode_steps": 21})
    results = service.call("GET", f"/v1/evaluations/{started['id']}", params={"wait": 120})["results"]
    assert results[1]["difference_from_first"]["ci95"][0] > 0

    service.deploy("hobbled", strong, defaults={"simulations": 1})
    body["candidates"][1] = {"deployment": "hobbled"}
    hobbled = service.call("POST", "/v1/evaluations", 201, json=body, params={"wait": 120})["results"][1]
    assert hobbled["difference_from_first"] == {"mean": 0, "ci95": [0, 0]}


def test_chess_starts_from_given_positions(service):
    fens = ["k7/8/1K6/8/8/8/8/6Q1 w - - 0 1", "K7/8/1k6/8/8/8/8/6q1 b - - 0 1"]
    job = service.train(env="games/chess", env_params={"start_fens": fens}, **QUICK | {"eval_episodes": 6})
    assert job["best_return"] == 1


def test_the_stream_and_the_inference_protocol_search_too(service, chess):
    position = {"moves": ["f2f3", "e7e5", "g2g4"]}
    with service.stream("chess") as stream:
        stream.send(json.dumps({"observation": position}))
        assert json.loads(stream.recv())["action"] == "d8h4"
    tensor = {"name": "observation", "shape": [1], "datatype": "BYTES", "data": [json.dumps(position)]}
    answer = service.call("POST", "/v2/models/chess/infer", json={"inputs": [tensor], "parameters": {"simulations": 5}})
    outputs = {output["name"]: output["data"] for output in answer["outputs"]}
    assert (outputs["action"], outputs["value"]) == (["d8h4"], [1])
    assert [each["name"] for each in service.call("GET", "/v2/models/chess")["outputs"]] == list(outputs)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ({"observation": {"moves": ["e2e5"]}}, "observation.moves[0]: 'e2e5' is an illegal move"),
        ({"observations": [{"moves": []}, {"fen": "8/8/8/8/8/8/8 w"}]}, "observations[1].fen"),
        ({"observation": {"moves": ["f2f3", "e7e5", "g2g4", "d8h4"]}}, "the game is over"),
        ({"observation": {"moves": []}, "simulations": 10**9}, "simulations: input should be less than or equal"),
        ({"observation": {"moves": []}, "max_steps": 5}, "max_steps: a game policy has no use for this option"),
        ({"observation": {"moves": []}, "action_mask": [1]}, "takes no mask"),
        ({"observations": [{"moves": []}] * 257}, "takes 256 at once"),
    ],
)
def test_a_bad_request_says_what_is_wrong(service, chess, body, message):
    assert message in service.refusal("POST", "/v1/deployments/chess/act", json=body)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"env": "games/go", "env_params": {"board_size": 1000}}, "env_params.board_size: input should be less than"),
        ({"env": "games/go", "env_params": {"board_size": "5"}}, "env_params.board_size: input should be a valid int"),
        ({"env": "games/go", "env_params": {"boardsize": 5}}, "Did you mean 'board_size'?"),
        ({"env": "games/connect_four", "env_params": {"rows": 0}}, "env_params.rows: input should be greater"),
        ({"env": "games/chess", "env_params": {"start_fens": ["8/8 w"]}}, "env_params.start_fens[0]"),
        ({"env": "games/othello", "algorithm": "ppo"}, "These fit: expert_iteration, mcts."),
        ({"env": "CartPole-v1", "algorithm": "mcts"}, "mcts needs a game, or a known model"),
    ],
)
def test_a_bad_job_says_what_is_wrong(service, spec, message):
    assert message in service.refusal("POST", "/v1/jobs", json=spec)


def test_mcts_on_a_stored_mdp_is_served_in_its_names(service):
    rows = [
        ("ok", "run", "ok", 0.7, 10),
        ("ok", "run", "worn", 0.3, 10),
        ("worn", "run", "worn", 1, 1),
        ("worn", "repair", "ok", 1, -5),
    ]
    sheet = "state,action,next_state,probability,reward\n" + "\n".join(",".join(map(str, row)) for row in rows)
    service.call("POST", "/v1/environments?id=searched", 201, content=sheet, headers={"Content-Type": "text/csv"})
    exact, searched = (
        service.act(
            service.train(env="searched", algorithm=algorithm, max_episode_steps=20)["policy_id"],
            observations=["ok", "worn"],
            details=True,
        )
        for algorithm in ("value_iteration", "mcts")
    )
    assert searched["actions"] == exact["actions"] == ["run", "repair"]
    assert searched["details"][1]["q_values"] == pytest.approx(exact["details"][1]["q_values"], rel=0.01)
    assert sum(searched["details"][1]["visits"].values()) >= 1000


def test_a_full_pool_sheds_searches_and_holds_up_nothing_else(tmp_path):
    with (
        Service(tmp_path, slots=1, search_processes=1, max_waiting_searches=1) as service,
        ThreadPoolExecutor() as callers,
    ):
        service.up()
        path = f"/v1/policies/{service.train(env='games/chess', **QUICK)['policy_id']}/act"
        table = service.train(env="FrozenLake-v1")["policy_id"]
        assert "has no use" in service.refusal(
            "POST", f"/v1/policies/{table}/act", json={"observation": 0, "temperature": 1}
        )
        quick, endless = (
            {"observation": {"moves": []}, "simulations": count, "max_seconds": 60} for count in (1, 100_000)
        )
        service.call("POST", path, json=quick)
        (searcher,) = [process for process in service.processes() if process.nice() > service.worker().nice()]
        searcher.suspend()
        calls = [callers.submit(service.http.post, path, json=body) for body in (quick, quick, quick)]
        (refused,) = eventually(lambda: [call.result() for call in calls if call.done()])
        assert (refused.status_code, refused.headers["Retry-After"]) == (429, "1")
        assert service.call("GET", "/healthz")
        assert service.act(table, observation=0)["action"] == 0

        searcher.send_signal(signal.SIGKILL)
        assert sorted(call.result().status_code for call in calls) == [200, 429, 503]
        cut_short = service.call("POST", path, json=endless | {"max_seconds": 0.1, "details": True})
        assert 0 < sum(cut_short["details"]["visits"].values()) < 100_000
