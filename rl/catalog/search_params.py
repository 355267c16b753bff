"""The parameters of the algorithms that search. These models are also the API's schema."""

from typing import Annotated, Any, Literal

from pydantic import Field

from rl.catalog import limits
from rl.catalog.params import BatchSize, Fraction, Gamma, Layers, LearningRate, Params, Positive
from rl.envs.description import Description
from rl.logic.env import is_proving

Simulations = Annotated[int, Field(ge=1, le=limits.MAX_SIMULATIONS)]


class SearchParams(Params):
    simulations: Simulations
    exploration: Positive
    gamma: Gamma = 0.99

    @classmethod
    def for_env(cls, env: Description) -> dict[str, Any]:
        """The defaults that differ for this environment."""
        return {}

    @classmethod
    def unused_in(cls, env: Description) -> set[str]:
        """The parameters that mean nothing in this environment."""
        return set()


class MCTSParams(SearchParams):
    """Parameters of `mcts`."""

    simulations: Simulations = 1000
    """For each move, when it is scored and, unless a request says otherwise, served. 100 in long games."""
    exploration: Positive = 1.0
    """The `cp` of UCT. In an MDP it is relative to the range of the values that the search has seen."""

    @classmethod
    def for_env(cls, env: Description) -> dict[str, Any]:
        return {"simulations": 100} if env.is_costly else {}


class ExpertIterationParams(SearchParams):
    """Parameters of `expert_iteration`."""

    simulations: Simulations = 100
    """For each move, when it is scored and, unless a request says otherwise, served."""
    training_simulations: Annotated[Simulations, Field(le=2000)] = 32
    """For each move of self-play."""
    exploration: Positive = 2.0
    """The `cp` of UCT, which multiplies the network's prior."""
    parallel_searches: Annotated[int, Field(ge=1, le=limits.MAX_ENV_COPIES)] = 64
    """Games played at once, whose leaves share the network's batches."""
    random_moves: Annotated[int, Field(ge=0, le=1000)] = 6
    """Each game of self-play opens with up to this many random moves, so that odd openings are learned too."""
    outcome_weight: Fraction = 0.8
    """The lambda of the value's target: 1 is the game's outcome, and 0 the value that the position's search found."""
    policy_hidden: Annotated[Layers, Field(min_length=1)] = [32, 32, 32, 32, 32]
    """Widths of the network's layers, which on a board are 3 x 3 convolutions. For a prover, [64, 64]."""
    learning_rate: LearningRate = 2e-3
    batch_size: BatchSize = 128
    buffer_size: Annotated[int, Field(ge=100, le=500_000)] = 50_000
    """Most recent examples kept to learn from."""
    reuse: Annotated[float, Field(gt=0, le=1000)] = 4.0
    """How many times each example is learned from, on average."""
    proof_steps: Annotated[int, Field(ge=1, le=limits.MAX_PROOF_STEPS)] = 1000
    """For a prover: how many clauses it may select for one problem, in training and when it is scored."""
    selection: Literal["learned", "age", "weight", "mix"] = "learned"
    """For a prover: what selects its clauses. All but `learned` need no training, and are there to compare with."""

    @classmethod
    def for_env(cls, env: Description) -> dict[str, Any]:
        return {"policy_hidden": [64, 64], "reuse": 16.0} if is_proving(env.spaces) else {}

    @classmethod
    def unused_in(cls, env: Description) -> set[str]:
        of_games = {"training_simulations", "parallel_searches", "random_moves", "outcome_weight"}
        return {*SearchParams.model_fields, *of_games} if is_proving(env.spaces) else {"proof_steps", "selection"}
