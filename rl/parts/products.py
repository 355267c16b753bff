"""Matrix products as a compiled step does them. Only compiling imports this, since Inductor takes seconds to load.

On AMD's CPUs with AVX-512, MKL runs at half speed. There, all but the largest products are spelled out as sums, in a
shape from which Inductor generates a good kernel. On Intel's, and without AVX-512, MKL is quicker and compiles sooner.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch._inductor.inductor_prims import force_stride_order

_CPU = torch.cpu.get_capabilities()
BEATS_MKL = _CPU["cpu_name"].startswith("AMD") and _CPU.get("avx512_f", False)

_LANES = 16  # Floats in the widest vector register.
_BANDS = 8  # Two multiply-adds begin in each cycle and take four, so this many sums must run at once.
_SHALLOW = 8  # Inductor unrolls a shorter sum, and fuses it with its neighbours.
_LARGE = 2**23  # In multiplications. From here on, operands outgrow the nearest cache.
_IMAGES = 16  # With fewer, torch hands a convolution back to MKL.


def product(left: Tensor, right: Tensor) -> Tensor:
    (rows, depth), columns = left.shape, right.shape[1]
    if rows * depth * columns >= _LARGE:
        return NotImplemented if rows % _IMAGES else _as_convolution(left, right)
    if columns % _LANES and rows % _LANES == 0 and left.stride(0) == 1:
        return product(right.T, left.T).T  # That way round, the vectors are full.
    if columns >= _LANES and rows > _BANDS / 2:  # Enough rows read it to repay a transposed copy.
        right = force_stride_order(right, (columns, 1))
    if depth < _SHALLOW:
        return _as_sum(left, right)
    return _in_bands(force_stride_order(left, left.stride()), right)  # Stored, or each column would compute it anew.


def _as_sum(left: Tensor, right: Tensor) -> Tensor:
    return (left[:, :, None] * right).sum(1)


def _in_bands(left: Tensor, right: Tensor) -> Tensor:
    """Inductor runs the bands' sums in one loop, where they stay in registers and share each load of `right`."""
    if len(left) % _BANDS:
        return torch.cat([_as_sum(band, right) for band in left.chunk(_BANDS)])
    # Interleaved, so that the rows of one turn are neighbours in memory even if `left` is transposed.
    bands = left.unflatten(0, (-1, _BANDS)).unbind(1)
    return torch.cat([_as_sum(band, right) for band in bands], dim=1).view(len(left), -1)


def _as_convolution(left: Tensor, right: Tensor) -> Tensor:
    """Torch gives these to oneDNN, which is quick on every maker's CPUs."""
    images = left.reshape(_IMAGES, -1, 1, left.shape[1]).permute(0, 3, 1, 2)
    return torch.conv2d(images, right.T[:, :, None, None]).permute(0, 2, 3, 1).reshape(len(left), -1)


DECOMPOSITIONS: dict[Any, Callable[..., Tensor]] = {
    torch.ops.aten.mm.default: product,
    torch.ops.aten.addmm.default: lambda bias, left, right: left @ right + bias,
}
