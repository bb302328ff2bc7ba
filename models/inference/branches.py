"""Branches: continuations of one trace from different positions, decoded as one batch.

A single step's time goes on loading weights, so an analysis of every position shares its steps.
Fixed-size states are stacked, one per branch. Attention layers share the trace's KV cache, and a
mask limits each branch to its own prefix and its own new tokens (tree attention).
"""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from unrolled.models.architectures.attention import AttentionLayer
from unrolled.models.architectures.base import Activations, Layer, LayerState, Network
from unrolled.models.architectures.cache import ActivationCache
from unrolled.models.architectures.edits import Edits
from unrolled.models.inference.trace import Trace


def supports_branches(network: Network, edits: Edits) -> bool:
    """Whether branches can start at different positions. Edits refer to one shared position."""
    return network.supports_batched_decoding and not edits


def create_branches(trace: Trace, token_counts: Sequence[int]) -> Branches | AlignedBranches:
    if token_counts[0] == token_counts[-1]:
        return AlignedBranches(trace, token_counts[0])
    return Branches(trace, token_counts)


class AlignedBranches:
    """Branches from one position. These are an ordinary batch, for any network and any edits."""

    def __init__(self, trace: Trace, token_count: int) -> None:
        self.trace, self.state = trace, trace.get_state(token_count)

    def select(self, indices: Sequence[int]) -> None:
        self.state = [
            LayerState(position, {name: x[list(indices)] for name, x in tensors.items()})
            for position, tensors in self.state or ()
        ]

    def advance(self, ids: Tensor) -> Tensor:
        network, edits = self.trace.network, self.trace.edits
        hidden, self.state = network.advance_tail(ids[:, None], self.state, edits, 1)
        return hidden[:, 0]


class Branches:
    """Branch i continues the first `token_counts[i]` tokens. The counts ascend, from at least 1."""

    def __init__(self, trace: Trace, token_counts: Sequence[int]) -> None:
        assert supports_branches(trace.network, trace.edits)
        self.network = trace.network
        device = trace.next_ids.device
        self.positions = torch.tensor(token_counts, device=device)  # of each one's next token
        self.key_positions = torch.arange(token_counts[-1], device=device)
        self.is_visible = self.key_positions < self.positions[:, None]  # [branch, key]
        layers = zip(self.network.layers, trace.slice_layers(0, token_counts[-1]), strict=True)
        self.states = [_restore_states(layer, cache, token_counts) for layer, cache in layers]
        self.attention: dict[int, Tensor] = {}  # the last step's, by layer: [head, branch, key]

    def select(self, indices: Sequence[int]) -> None:
        """Keep only the branches at `indices`."""
        rows = torch.tensor(indices, device=self.positions.device)
        self.positions, self.is_visible = self.positions[rows], self.is_visible[rows]
        for index, layer in enumerate(self.network.layers):
            if not isinstance(layer, AttentionLayer):
                self.states[index] = {name: x[rows] for name, x in self.states[index].items()}

    def advance(self, ids: Tensor) -> Tensor:
        """Append one token to each branch, and return the top layer's output, [branch, unit]."""
        self.key_positions = torch.cat([self.key_positions, self.positions])
        is_own_token = torch.eye(len(ids), dtype=torch.bool, device=ids.device)
        self.is_visible = torch.cat([self.is_visible, is_own_token], dim=1)
        x = self.network.embed(ids[:, None])
        for index, layer in enumerate(self.network.layers):
            if isinstance(layer, AttentionLayer):
                x = self._attend(index, layer, x.transpose(0, 1)).transpose(0, 1)
            else:
                x, (_, self.states[index]) = layer.advance(x, LayerState(0, self.states[index]))
        self.positions = self.positions + 1
        return x[:, 0]

    def _attend(self, index: int, layer: AttentionLayer, x: Tensor) -> Tensor:
        """`x` is [1, branch, width]: the layer reads the branches' tokens as if one sequence."""
        query, key, value = layer.project(x, self.positions)
        keys = torch.cat([self.states[index]["key"], key], dim=-2)
        values = torch.cat([self.states[index]["value"], value], dim=-2)
        self.states[index] = {"key": keys, "value": values}
        is_visible = self.is_visible
        if layer.window:
            is_visible = is_visible & (self.positions[:, None] - self.key_positions < layer.window)
        scores = layer.compute_scores(query, keys)[0].masked_fill(~is_visible, -math.inf)
        self.attention[index] = scores.softmax(dim=-1).requires_grad_(torch.is_grad_enabled())
        return layer.apply_output_and_mlp(x, self.attention[index] @ values, self.positions)


@torch.no_grad()
def _restore_states(
    layer: Layer, cache: ActivationCache, token_counts: Sequence[int]
) -> Activations:
    if isinstance(layer, AttentionLayer):
        return layer.restore_state(cache).tensors
    states: list[LayerState] = []
    for count in token_counts:
        state = states[-1] if states else None
        if not state or state.position != count:
            state = layer.restore_state(cache.slice_tokens(0, count), state)
        states.append(state)
    return {name: torch.cat([each.tensors[name] for each in states]) for name in states[0].tensors}
