"""A policy in its callers' terms: JSON observations in, JSON actions out."""

from typing import Any

import numpy as np

from rl.errors import InvalidInputError, brief, suggestion
from rl.json_text import parse_json
from rl.runtime.arrays import objects
from rl.runtime.observations import ObservationReader, field_name
from rl.runtime.policy import Policy
from rl.runtime.spaces import Array
from rl.runtime.vocabulary import Vocabulary

_MOST_NAMES_TO_SUGGEST_FROM = 1000


class Adapter:
    def __init__(self, policy: Policy) -> None:
        self.policy = policy
        self._reader = ObservationReader(policy.manifest.spaces, needs_masks=policy.manifest.needs_masks)

    def read(self, observations: list[Any], masks: list[Any] | None, *, batched: bool) -> list[Array]:
        """The policy's inputs. `batched` only decides how errors name the fields."""
        return self._reader.read(observations, masks, batched=batched)

    def read_flat(self, tensors: dict[str, Any], count: int) -> list[Array]:
        """The same from each input's values in one flat list or array, by the graph's names for them."""
        return self._reader.read_flat(tensors, count)

    def actions(self, actions: Array) -> list[Any]:
        listed: list[Any] = actions.tolist()
        return listed

    def details(self, inputs: list[Array], outputs: dict[str, Array]) -> list[dict[str, Any]]:
        return self.policy.explain(inputs, outputs)


class NamedAdapter(Adapter):
    """For a stored MDP, whose states and actions have names, and whose legal actions are known."""

    def __init__(self, policy: Policy) -> None:
        super().__init__(policy)
        self._vocabulary = Vocabulary.from_files(policy.files)
        self._numbers, self._can_act = self._vocabulary.numbers, self._vocabulary.legal.can_act

    def read(self, observations: list[Any], masks: list[Any] | None, *, batched: bool) -> list[Array]:
        if masks is not None:
            raise InvalidInputError("action_mask: this policy knows each state's legal actions, so it takes no mask.")
        states = np.array([self._number(name, index, batched) for index, name in enumerate(observations)])
        return [states, self._vocabulary.legal.dense(states)] if self.policy.manifest.spaces.masked else [states]

    def read_flat(self, tensors: dict[str, Any], count: int) -> list[Array]:
        names = tensors["observation"]
        return self.read(names.tolist() if isinstance(names, np.ndarray) else names, None, batched=True)

    def actions(self, actions: Array) -> list[Any]:
        return [self._vocabulary.actions[action] for action in actions]

    def details(self, inputs: list[Array], outputs: dict[str, Array]) -> list[dict[str, Any]]:
        by_action = self._vocabulary.by_action
        return [
            {name: by_action(value, state) if isinstance(value, list) else value for name, value in row.items()}
            for row, state in zip(super().details(inputs, outputs), inputs[0], strict=True)
        ]

    def _number(self, name: Any, index: int, batched: bool) -> int:
        number = self._numbers.get(str(name)) if type(name) in (str, int) else None
        if number is not None and self._can_act[number]:
            return number
        field = field_name("observation", index, batched)
        if number is not None:
            raise InvalidInputError(f"{field}: episodes end in state {brief(name)}, so it has no action.")
        hint = suggestion(str(name), self._numbers) if len(self._numbers) <= _MOST_NAMES_TO_SUGGEST_FROM else ""
        raise InvalidInputError(f"{field}: expected a state of the MDP; got {brief(name)}.{hint}")


class DocumentAdapter(Adapter):
    """For a policy that reads its observations itself."""

    def __init__(self, policy: Policy) -> None:
        self.policy = policy

    def read(self, observations: list[Any], masks: list[Any] | None, *, batched: bool) -> list[Array]:
        if masks is not None:
            raise InvalidInputError("action_mask: this policy knows the legal actions, so it takes no mask.")
        return [objects(observations)]

    def read_flat(self, tensors: dict[str, Any], count: int) -> list[Array]:
        """Each observation is JSON text."""
        return [objects([parse_json(str(text).encode()) for text in tensors["observation"]])]


def adapter_for(policy: Policy) -> Adapter:
    if policy.manifest.spaces.are_documents:
        return DocumentAdapter(policy)
    return NamedAdapter(policy) if policy.manifest.is_named else Adapter(policy)
