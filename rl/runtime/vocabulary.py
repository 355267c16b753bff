"""The names of a stored MDP's states and actions. Inside, both are numbers; callers use the names."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import orjson

from rl import Files
from rl.runtime.arrays import pack, unpack
from rl.runtime.choices import LegalActions
from rl.runtime.spaces import Name

NAMES_FILE = "names.json"
LEGAL_FILE = "legal.safetensors"


@dataclass(frozen=True)
class Vocabulary:
    states: list[Name]
    actions: list[Name]
    legal: LegalActions

    @classmethod
    def from_files(cls, files: Files) -> Self:
        return cls(**orjson.loads(files[NAMES_FILE]), legal=LegalActions.from_arrays(unpack(files[LEGAL_FILE])))

    def to_files(self) -> Files:
        names = orjson.dumps({"states": self.states, "actions": self.actions})
        return {NAMES_FILE: names, LEGAL_FILE: pack(self.legal.to_arrays())}

    @cached_property
    def numbers(self) -> dict[str, int]:
        """By a state's name as text, since a spreadsheet cannot tell 3 from "3"."""
        return {str(name): number for number, name in enumerate(self.states)}

    def by_action(self, values: list[Any], state: int) -> dict[str, Any]:
        """A value of each of the state's actions, by name."""
        return {str(self.actions[action]): values[action] for action in self.legal.offered(state)}
