"""The files of a saved policy."""

from typing import Literal

from pydantic import BaseModel

from rl.runtime.spaces import Spaces

MANIFEST_FILE = "manifest.json"
GRAPH_FILE = "policy.onnx"


class Manifest(BaseModel, frozen=True):
    format_version: Literal[1] = 1
    kind: Literal["network"] = "network"
    spaces: Spaces
    deterministic: bool = True
    """The mode that the policy was scored in, and so is served in."""
