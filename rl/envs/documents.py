"""The Gymnasium space of JSON documents, for the built-in tasks that are solved by search."""

from typing import Any

import gymnasium

from rl.runtime.spaces import Document


class DocumentSpace(gymnasium.Space[Any]):
    def __init__(self, document: Document) -> None:
        super().__init__()
        self.document = document
