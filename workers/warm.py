"""Imported once by the server that trainers fork from, so that no job pays for these imports."""

import gc

import onnxscript.function_libs.torch_lib.ops  # noqa: F401
import torch._dynamo  # noqa: F401

import workers.evaluator
import workers.trainer  # noqa: F401

# A collection in a child would write to every page that holds an object, and so copy them all.
gc.freeze()
