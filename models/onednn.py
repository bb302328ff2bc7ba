"""Matrix products through oneDNN, which PyTorch ships and its compiler uses.

By default, PyTorch uses MKL on x86, which takes about twice as long on AMD processors with AVX-512,
and about a tenth longer on those without. Both work in single precision.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Protocol

import torch
from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode

ONEDNN_AVAILABLE = torch.backends.mkl.is_available() and hasattr(
    torch.ops.mkldnn, "_linear_pointwise"
)
MIN_ROWS = 8  # with fewer, oneDNN's setup time outweighs its speed on a small matrix
MAX_LOGIT_ROWS = 128  # larger logits from oneDNN fragment the heap while a long file is scored
# The function mode intercepts every operation, which costs a smaller model more than it gains.
LARGE_MODEL_PARAMETERS = 20_000_000
HAS_AVX512 = torch.backends.cpu.get_cpu_capability() == "AVX512"


class SizedModel(Protocol):
    @property
    def device(self) -> torch.device: ...

    @property
    def parameter_count(self) -> int: ...


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`functional.linear` by the faster backend for `x`. oneDNN's computes no gradients."""
    return (_linear if _is_faster(x) else functional.linear)(x, weight, bias)


def multiply_by_vocabulary(x: Tensor, weight: Tensor) -> Tensor:
    """`linear` for an output layer, whose result is far larger than any other."""
    return (linear if x.shape[:-1].numel() <= MAX_LOGIT_ROWS else functional.linear)(x, weight)


def use_onednn_for_input(x: Tensor) -> AbstractContextManager[object]:
    """A context in which modules' products use the faster backend for inputs like `x`."""
    return OneDNN() if HAS_AVX512 and _is_faster(x) else nullcontext()


def use_onednn_matmul(model: SizedModel) -> AbstractContextManager[object]:
    """A context in which a large model's products use oneDNN, on this thread only."""
    is_large = model.device.type == "cpu" and model.parameter_count >= LARGE_MODEL_PARAMETERS
    return OneDNN() if ONEDNN_AVAILABLE and is_large else nullcontext()


class OneDNN(TorchFunctionMode):
    def __torch_function__(
        self,
        function: Callable[..., Any],
        types: object,
        arguments: Sequence[Any] = (),
        options: Mapping[str, Any] | None = None,
    ) -> Any:
        if function is functional.linear and not options:
            return _linear(*arguments)
        if function is torch.addmm and not options and arguments[0].dim() == 1:  # GPT-2's layers
            bias, x, weight = arguments
            return _linear(x, weight.T, bias)
        return function(*arguments, **options or {})


def _is_faster(x: Tensor) -> bool:
    has_many_rows = x.shape[:-1].numel() >= MIN_ROWS
    return ONEDNN_AVAILABLE and x.is_cpu and has_many_rows and not torch.is_grad_enabled()


def _linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    if x.dtype != torch.float32 or weight.dim() != 2 or not x.numel():
        return functional.linear(x, weight, bias)
    product: Tensor = torch.ops.mkldnn._linear_pointwise(x, weight, bias, "none", [], "")
    return product
