"""From a spec and its environment's description to a job that can run."""

from typing import Any

from sqlalchemy.orm import Session

from rl import Files
from rl.catalog.algorithms import ALGORITHMS
from rl.catalog.continuous_params import risen_gamma
from rl.catalog.plan import make_plan
from rl.envs.description import Description
from rl.errors import InvalidInputError
from rl.runtime.manifest import EVALUATOR_FILE, GRAPH_FILE, Manifest
from service.backends import Backends
from service.deployments import logic as deployments
from service.errors import NotFoundError
from service.jobs.models import Job
from service.jobs.schemas import JobSpec
from service.policies import logic as policies

# What decides the networks' shapes, or the meaning of their outputs. So does every name that ends in _hidden.
_INHERITED = {"gamma", "dueling", "twin_critics"}


def given_policies(backends: Backends, spec: JobSpec) -> dict[str, Files]:
    """The policies that the spec names, by field."""
    named = {"params.expert": spec.params.get("expert"), "init_policy": spec.init_policy}
    found: dict[str, Files] = {}
    for field, policy_id in named.items():
        try:
            found |= {field: policies.read_files(backends, policy_id)} if isinstance(policy_id, str) else {}
        except NotFoundError as error:
            raise InvalidInputError(f"{field}: {error}") from None
    if "init_policy" in found and not found["init_policy"].keys() & {GRAPH_FILE, EVALUATOR_FILE}:
        raise InvalidInputError("init_policy: it is a table or a plain search, so it has no weights to start from.")
    return found


def continuing(backends: Backends, spec: JobSpec) -> JobSpec:
    """With the algorithm, the history and the networks of the job that made `init_policy`."""
    if spec.init_policy is None:
        return spec
    with backends.database.read() as session:
        policy = policies.find(session, spec.init_policy)
        earlier = policy.job.spec
    params = {
        name: value for name, value in earlier["params"].items() if name in _INHERITED or name.endswith("_hidden")
    }
    shaping: dict[str, tuple[Any, Any]] = {"algorithm": (earlier["algorithm"], spec.algorithm)}
    shaping |= {f"params.{name}": (params[name], spec.params.get(name)) for name in params if name != "gamma"}
    for field, (before, given) in shaping.items():
        if given not in (None, before):
            raise InvalidInputError(f"{field}: to go on from init_policy, expected {before} or nothing; got {given}.")
    if (pace := earlier["params"].get("gamma_steps")) and "gamma" not in spec.given_params:
        reached = risen_gamma(earlier["params"]["initial_gamma"], policy.steps / pace)
        params |= {"initial_gamma": reached, "gamma_steps": pace}
    inherited: dict[str, Any] = {"algorithm": earlier["algorithm"], "history": spec.history or earlier["history"]}
    return spec.model_copy(update=inherited | {"params": params | spec.given_params})


def settle(job: Job, env: Description, given: dict[str, Files]) -> None:
    """Fill in the job's defaults, and check it against its environment."""
    spec = JobSpec.model_validate(job.spec)
    plan, env = make_plan(spec, env), env.with_history(spec.history or 1)
    for field, files in given.items():
        if differences := policies.manifest_in(files).spaces.differences(env.spaces):
            raise InvalidInputError(f"{field}: its spaces differ from the environment's ({', '.join(differences)}).")
    job.spec, job.description = job.spec | plan.model_dump(), env.model_dump(mode="json")
    job.algorithm = plan.algorithm


def check_deployment(session: Session, job: Job) -> None:
    """Now, so that no job trains for a deployment whose callers its policy would break."""
    if job.spec["deploy"] and job.description:
        spaces = Description.model_validate(job.description).spaces
        manifest = Manifest(kind=ALGORITHMS[job.algorithm].policy_kind, spaces=spaces)
        deployments.check_callers(session, job.spec["deploy"], manifest)
