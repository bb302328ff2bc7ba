"""Untrained networks, for the experiments that build their own."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn
from torch.nn import functional

from unrolled.models.architectures import ARCHITECTURES
from unrolled.models.architectures.base import Network
from unrolled.models.datasets.synthetic_tasks import IGNORE_INDEX
from unrolled.models.experiments.experiment import Chart
from unrolled.models.experiments.formatting import (
    add_article,
    format_bytes,
    format_sentence,
    join_phrases,
)

TITLES = {name: architecture.title for name, architecture in ARCHITECTURES.items()}
MAX_GRADIENT_NORM = 1.0


@contextmanager
def use_seed(seed: int) -> Iterator[None]:
    """Seed the global CPU generator inside the block, and restore its state afterwards."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        yield


def build_small_network(name: str, vocabulary_size: int, units: int) -> Network:
    architecture = ARCHITECTURES[name]
    return architecture.build(vocabulary_size, **architecture.get_small_sizes(units))


def compute_learning_rate(peak: float, step: int, step_count: int) -> float:
    """Constant, then a linear decay over the last third. `step` counts from 1."""
    return peak * min(1, 3 * (1 - (step - 1) / step_count))


def compute_loss(network: Network, ids: Tensor, targets: Tensor) -> Tensor:
    """Return the mean cross-entropy in nats."""
    logits = network(ids).flatten(0, 1)
    return functional.cross_entropy(logits, targets.flatten(), ignore_index=IGNORE_INDEX)


@torch.enable_grad()
def train_step(
    network: Network,
    optimizer: torch.optim.Optimizer,
    learning_rate: float,
    ids: Tensor,
    targets: Tensor,
) -> None:
    optimizer.param_groups[0]["lr"] = learning_rate
    optimizer.zero_grad()
    compute_loss(network, ids, targets).backward()
    nn.utils.clip_grad_norm_(network.parameters(), MAX_GRADIENT_NORM)
    optimizer.step()


def format_state_summary(chart: Chart) -> str:
    """Summarize a chart of the bytes that each architecture carries from one token to the next."""
    growing = [name for name, points in chart.items() if points[-1].y > points[0].y]
    fixed = sorted(chart.keys() - growing, key=lambda name: (chart[name][0].y, name))
    sizes = (f"{format_bytes(chart[name][0].y)} in {add_article(TITLES[name])}" for name in fixed)
    return format_sentence(
        *(
            f"{add_article(TITLES[name])}’s KV cache grew from {format_bytes(chart[name][0].y)} "
            f"to {format_bytes(chart[name][-1].y)}"
            for name in growing
        ),
        f"the state stayed at {join_phrases(sizes)}",
    )
