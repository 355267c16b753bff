"""Native steps: a method of an agent, traced whole and compiled into a single call.

Small networks spend their time in Python and dispatch, not in arithmetic. A step is ordinary torch code
over the agent's own tensors, which it may update in place. It must not branch on their values or call
`.item()`, and its only arguments are noise. Only this module and `products` touch torch's private APIs.
"""

import json
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor, nn

from rl.parts import cache

Runner = Callable[[], dict[str, Tensor]]


class Noise:
    """A tensor that is filled with fresh random numbers before each call of its step."""

    def __init__(self, kind: Literal["uniform", "normal", "gumbel"], *shape: int) -> None:
        self._kind = kind
        # Uniform numbers pick from buffers of more slots than float32 can tell apart.
        self.tensor = torch.zeros(shape, dtype=torch.float64 if kind == "uniform" else torch.float32)
        self._array = self.tensor.numpy()

    def draw(self, random: np.random.Generator) -> None:
        if self._kind == "uniform":
            random.random(out=self._array)
        elif self._kind == "normal":
            random.standard_normal(out=self._array, dtype=np.float32)
        else:
            self._array[:] = random.gumbel(size=self._array.shape)


class Step:
    """Calls `method` with fresh noise: eagerly, until `run` is replaced with what `load` returns."""

    def __init__(self, method: Callable[..., dict[str, Tensor]], *noises: Noise) -> None:
        self._method, self._noises = method, noises
        self._agent: Any = method.__self__  # type: ignore[attr-defined]
        self.run: Runner = self._run_eagerly

    def __call__(self) -> dict[str, Tensor]:
        self._agent.pulse()
        for noise in self._noises:
            noise.draw(self._agent.random)
        return self.run()

    def _run_eagerly(self) -> dict[str, Tensor]:
        return self._method(*(noise.tensor.to(self._agent.device) for noise in self._noises))

    def is_compiled(self, folder: Path) -> bool:
        return self._file(folder, ".json").exists()

    def compile(self, folder: Path) -> None:
        """Trace forward, backward and every in-place update as one graph, and build a shared library from it."""
        tensors = self._tensors()
        with cache.creating(self._file(folder, ".so")) as library, warnings.catch_warnings():
            warnings.simplefilter("ignore")  # All about torch's own internals.
            from torch._inductor import aot_compile  # noqa: PLC0415 (seconds of imports, which a cached step never needs)

            graph, used, outputs = _trace(self._agent, self._method, tensors, len(self._noises))
            options = {
                "aot_inductor.output_path": str(library),
                "aot_inductor.allow_stack_allocation": True,  # Only in a step whose temporaries total under 1 MB.
                "cpp.threads": torch.get_num_threads(),
                "cpp.enable_floating_point_contract_flag": "fast",
                "compile_threads": 1,
            }
            with torch.no_grad():
                aot_compile(graph, tuple(tensors[name] for name in used), options=options)
        # Written last: its presence says that the library is whole.
        with cache.creating(self._file(folder, ".json")) as signature:
            signature.write_text(json.dumps({"inputs": _layouts(tensors, used), "outputs": outputs}))

    def load(self, folder: Path) -> Runner:
        signature = json.loads(self._file(folder, ".json").read_text())
        tensors = self._tensors()
        # Compiled code trusts its inputs, so a mismatch would corrupt memory instead of raising.
        if _layouts(tensors, list(signature["inputs"])) != signature["inputs"]:
            raise ValueError(f"{self._file(folder, '.so')} was compiled for other shapes, strides or dtypes")
        call = torch._C._aoti.AOTIModelContainerRunnerCpu(str(self._file(folder, ".so")), 1).run
        arguments, names = [tensors[name] for name in signature["inputs"]], signature["outputs"]
        return lambda: dict(zip(names, call(arguments), strict=True))

    def _file(self, folder: Path, suffix: str) -> Path:
        return folder / f"{self._method.__name__.strip('_')}-{torch.get_num_threads()}{suffix}"

    def _tensors(self) -> dict[str, Tensor]:
        noises = {f"noise {index}": noise.tensor for index, noise in enumerate(self._noises)}
        return {name: tensor.detach() for name, tensor in tensors_of(self._agent).items()} | noises


def tensors_of(module: nn.Module) -> dict[str, Tensor]:
    return dict(module.named_parameters()) | dict(module.named_buffers())


def _layouts(tensors: dict[str, Tensor], names: list[str]) -> dict[str, str]:
    return {name: f"{tensors[name].dtype} {tuple(tensors[name].shape)} {tensors[name].stride()}" for name in names}


def _trace(
    agent: nn.Module, method: Callable[..., dict[str, Tensor]], tensors: dict[str, Tensor], noises: int
) -> tuple[torch.fx.GraphModule, list[str], list[str]]:
    """The method's graph, the names of the tensors that it takes, and the names of those that it returns."""
    from torch.fx.experimental.proxy_tensor import make_fx  # noqa: PLC0415 (as in `compile`)

    from rl.parts.products import BEATS_MKL, DECOMPOSITIONS  # noqa: PLC0415

    learned = {name for name, weight in agent.named_parameters() if weight.requires_grad}
    outputs: list[str] = []

    def flat(*values: Tensor) -> tuple[Tensor, ...]:
        held = zip(tensors, values[: len(values) - noises], strict=False)
        state = {name: value.detach().requires_grad_() if name in learned else value for name, value in held}
        with nn.utils.stateless._reparametrize_module(agent, state):
            results = method(*values[len(state) :])
        outputs[:] = results
        return tuple(result.detach() for result in results.values())

    decompositions = DECOMPOSITIONS if BEATS_MKL else {}
    traced: torch.fx.GraphModule = make_fx(flat, decompositions, tracing_mode="fake")(*tensors.values())
    # Each input costs time on every call, so those that the step never reads are dropped.
    traced.graph.eliminate_dead_code()
    used = []
    for name, node in zip(tensors, traced.graph.find_nodes(op="placeholder"), strict=True):
        if node.users:
            used.append(name)
        else:
            traced.graph.erase_node(node)
    traced.graph.set_codegen(torch.fx.graph.CodeGen())
    traced.recompile()
    return traced, used, outputs
