"""The optimizer: Muon for the layers' matrices, AdamW for everything else.

Muon (Jordan et al., 2024) takes a step of equal size in every direction that a matrix's gradient
points in. `torch.optim.Muon` does the same, but always in bfloat16, which is some thirty times
slower on a processor that lacks it.

All state lives in tensors made up front, so a step can be checkpointed and replayed as a graph.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

from unrolled.models.architectures.base import select_muon_parameters, select_undecayed_parameters

MOMENTUM = 0.95


@dataclass(frozen=True)
class Rates:
    """Peak learning rates, and the weight decay that goes with each."""

    muon: float = 0.01
    adam: float = 0.004
    muon_decay: float = 0.03
    adam_decay: float = 0.01


def orthogonalize(matrix: Tensor) -> Tensor:
    """Bring every singular value near 1, by five Newton-Schulz steps."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalize(matrix.T).T
    x: Tensor = matrix / matrix.norm().clamp(min=1e-12)
    for _ in range(5):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x


class Optimizer:
    def __init__(self, network: nn.Module, rates: Rates) -> None:
        self.muon_parameters: list[Tensor] = [*select_muon_parameters(network)]
        muon_ids = set(map(id, self.muon_parameters))
        self.adam_parameters: list[Tensor] = [
            x for x in network.parameters() if id(x) not in muon_ids
        ]
        self.parameters = self.muon_parameters + self.adam_parameters
        self.rates = rates
        undecayed_ids = set(map(id, select_undecayed_parameters(network)))
        self.adam_groups: dict[float, list[int]] = {}  # indices, by their weight decay
        for index, weight in enumerate(self.adam_parameters):
            weight_decay = 0.0 if id(weight) in undecayed_ids else rates.adam_decay
            self.adam_groups.setdefault(weight_decay, []).append(index)
        self.state = {
            "momentum": [torch.zeros_like(weight) for weight in self.muon_parameters],
            "mean": [torch.zeros_like(weight) for weight in self.adam_parameters],
            "square": [torch.zeros_like(weight) for weight in self.adam_parameters],
            "count": [weight.new_zeros(()) for weight in self.adam_parameters],
        }

    @torch.no_grad()
    def step(self, gradients: Sequence[Tensor], lr_scale: Tensor) -> None:
        """Apply one gradient for each of `parameters`, at `lr_scale` times the peak rates."""
        muon_count = len(self.muon_parameters)
        self._step_muon(gradients[:muon_count], lr_scale)
        self._step_adam(gradients[muon_count:], lr_scale)

    def _step_muon(self, gradients: Sequence[Tensor], lr_scale: Tensor) -> None:
        muon_rate = lr_scale * self.rates.muon
        decay_factor = 1 - muon_rate * self.rates.muon_decay
        momenta = self.state["momentum"]
        for weight, gradient, momentum in zip(
            self.muon_parameters, gradients, momenta, strict=True
        ):
            momentum.lerp_(gradient, 1 - MOMENTUM)
            direction = orthogonalize(gradient.lerp(momentum, MOMENTUM))
            rows, columns = weight.shape
            weight.mul_(decay_factor).addcmul_(
                direction, muon_rate, value=-math.sqrt(max(1, rows / columns))
            )

    def _step_adam(self, gradients: Sequence[Tensor], lr_scale: Tensor) -> None:
        for weight_decay, indices in self.adam_groups.items():
            adamw(
                [self.adam_parameters[index] for index in indices],
                [gradients[index].contiguous() for index in indices],
                [self.state["mean"][index] for index in indices],
                [self.state["square"][index] for index in indices],
                [],
                [self.state["count"][index] for index in indices],
                fused=True,
                capturable=lr_scale.is_cuda,
                amsgrad=False,
                beta1=0.9,
                beta2=0.98,
                lr=lr_scale * self.rates.adam,
                weight_decay=weight_decay,
                eps=1e-10,
                maximize=False,
            )
