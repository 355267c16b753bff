"""The files of a saved policy."""

from typing import Literal

from pydantic import BaseModel

from rl.runtime.spaces import Discrete, Spaces

MANIFEST_FILE = "manifest.json"
GRAPH_FILE = "policy.onnx"
EVALUATOR_FILE = "evaluator.onnx"
TABLE_FILE = "table.safetensors"

Kind = Literal["network", "table", "planner", "game", "prover"]


class Manifest(BaseModel, frozen=True):
    format_version: Literal[1] = 1
    kind: Kind = "network"
    spaces: Spaces
    deterministic: bool = True
    """The mode that the policy was scored in, and so is served in."""
    error_bound: float | None = None
    """For a table: no state's value is further than this from the optimal one."""
    search: dict[str, int | float | str] = {}
    """For a policy that searches: the settings that it was scored with."""

    @property
    def is_named(self) -> bool:
        """Whether it is for a stored MDP, and so carries a vocabulary."""
        return isinstance(self.spaces.observation, Discrete) and self.spaces.observation.names is not None

    def breaks(self, successor: "Manifest") -> list[str]:
        """The parts in which a request that suits this policy would not suit the other."""
        return self.spaces.differences(successor.spaces) or ["masked"] * (successor.needs_masks > self.needs_masks)

    @property
    def needs_masks(self) -> bool:
        """Whether callers must send them. A table, a search or a vocabulary knows the legal actions itself."""
        return self.spaces.masked and self.kind == "network" and not self.is_named
