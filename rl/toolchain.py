"""Whether steps can be compiled here. No torch."""

import os
import shutil

NO_COMPILER = "No C++ compiler was found, so new architectures train eagerly, several times slower. Install g++."


def has_compiler() -> bool:
    """Looks for the one that TorchInductor would call."""
    return shutil.which(os.environ.get("CXX", "g++")) is not None
