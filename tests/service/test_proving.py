import pytest

from rl.logic.families import generate
from tests.logic.problems import ENDLESS, LECTURE, LECTURE_WITHOUT_ALIVE

QUICK = {"steps": 1000, "eval_episodes": 4, "params": {"proof_steps": 200}}


@pytest.fixture(scope="module")
def job(service):
    return service.train(env="rlyard/Resolution-v0", env_params={"levels": [1]}, deploy="prover", **QUICK)


def prove(service, text, **options):
    return service.ask("prover", observation={"problem": text}, **options)["action"]


def test_a_trained_prover_answers_with_a_status_and_a_proof(service, job):
    assert job["spec"]["algorithm"] == "expert_iteration"
    assert "simulations" not in job["spec"]["params"]
    answer = prove(service, "\ufeff" + LECTURE.replace("\n", "\r\n"))
    assert (answer["status"], answer["proof"][-1]["clause"]) == ("Theorem", "$false")
    batch = [{"problem": text} for text in (LECTURE_WITHOUT_ALIVE, ENDLESS, "cnf(a, axiom, $false).")]
    answers = service.ask("prover", observations=batch, max_steps=30, details=True)["actions"]
    assert [each["status"] for each in answers] == ["CounterSatisfiable", "ResourceOut", "Unsatisfiable"]
    assert answers[1]["steps"] == 30
    assert prove(service, ENDLESS, max_seconds=0.2)["status"] == "ResourceOut"


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ({"observation": {"problem": "\nfof(a, axiom, p &)."}}, "observation.problem: line 2, column 18"),
        ({"observation": {"problem": "fof(a, axiom, " + "~" * 10**6}}, "nested more than 256 deep"),
        ({"observation": {"problem": "%" * 3 * 10**6}}, "the limit is 2,097,152"),
        ({"observation": {"problem": "include('README.md')."}}, "only a file of the same stored set"),
        ({"observation": LECTURE}, "observation: expected an object"),
        ({"observations": [{"problem": LECTURE}, {"problme": LECTURE}]}, "Did you mean 'problem'?"),
        ({"observation": {"problem": LECTURE}, "simulations": 5}, "a prover policy has no use"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_request_is_refused_with_its_cause(service, job, body, message):
    assert message in service.refusal("POST", "/v1/deployments/prover/act", json=body)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"algorithm": "mcts"}, "These fit: expert_iteration."),
        ({"params": {"simulations": 5}}, "params.simulations: expert_iteration has no use for this"),
        ({"env_params": {"families": ["poems"]}}, "env_params.families[0]"),
        ({"env_params": {"level": 1}}, "Did you mean 'levels'?"),
    ],
)
def test_a_bad_job_is_refused_with_its_cause(service, spec, message):
    assert message in service.refusal("POST", "/v1/jobs", json={"env": "rlyard/Resolution-v0", **spec})


def test_a_stored_set_trains_a_prover_that_knows_its_includes(service, job):
    axioms, goal = LECTURE.split("fof(goal")
    problem = f"include('family.ax'). fof(goal{goal}"
    problems = {f"p{seed}": "include('family.ax')." + generate("words", 1, seed) for seed in range(5)}
    document = {"id": "my-theorems", "kind": "tptp", "problems": problems | {"family.ax": axioms}}
    assert service.call("POST", "/v1/environments", 201, json=document)["algorithms"] == ["expert_iteration"]
    own, plain = (
        service.train(env="my-theorems", **QUICK | more)["policy_id"] for more in ({}, {"params": {"selection": "mix"}})
    )
    assert service.act(own, observation={"problem": problem})["action"]["status"] == "Theorem"
    candidates = [{"policy_id": each} for each in (own, plain, job["policy_id"])]
    asked = service.call(
        "POST", "/v1/evaluations", 201, json={"env": "my-theorems", "episodes": 2, "candidates": candidates}
    )
    results = service.call("GET", f"/v1/evaluations/{asked['id']}?wait=60")["results"]
    assert [each["mean_return"] for each in results] == [1, 1, 1]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"problems": {"good": LECTURE, "bad": "tff(a, type, a: $i)."}}, "problems['bad']: line 1, column 1: the tff"),
        ({"problems": {"a.ax": "fof(a, axiom, p)."}}, "only files of axioms"),
        ({"problems": {"a": 1}}, "problems.a"),
        ({"problems": {}}, "problems"),
        ({"kind": ["tptp"]}, "kind: expected 'mdp' or 'tptp'"),
    ],
)
def test_a_bad_set_is_refused_with_its_cause(service, fields, message):
    assert message in service.refusal("POST", "/v1/environments", json={"id": "bad", "kind": "tptp", **fields})
