"""Mimetic initialization (after Trockman et al., 2024): Mamba starts out able to copy.

From random weights, it memorizes the tokens of the first copy drills and never learns to copy the
rest. So its first layer starts as a lookup: each token is stored under the key of the token before
it, and a token's query retrieves whatever followed it earlier. Training may change all of this.
"""

from typing import TYPE_CHECKING, cast

import torch
from torch import Tensor, nn

from unrolled.models.architectures.base import Network
from unrolled.models.architectures.network import TiedNetwork

if TYPE_CHECKING:
    from unrolled.models.architectures.mamba import MambaLayer

# Both are large beside the optimizer's steps, whose noise would otherwise erase the lookup.
EMBEDDING_STD = 0.15
PROJECTION_GAIN = 2.0


@torch.no_grad()
def initialize_for_recall(network: Network) -> None:
    assert isinstance(network, TiedNetwork)
    layers = cast("list[MambaLayer]", list(network.layers))
    for layer in layers:  # write strongly, and decay at rates from slow to fast
        layer.dt_bias.fill_(torch.tensor(0.5).expm1().log())
        layer.A_log.copy_(torch.logspace(-2.5, 0, layer.heads).log())

    # The projections have no bias, so a few dimensions that all tokens share stand in for one.
    constant_count = max(1, layers[0].units // 32)
    nn.init.normal_(network.embedding.weight, std=EMBEDDING_STD)
    network.embedding.weight[:, :constant_count] = 2 * EMBEDDING_STD
    network.output_norm.weight.fill_(0.04 / EMBEDDING_STD)  # keeps the first logits small
    _initialize_lookup(layers[0], constant_count)


def _initialize_lookup(layer: MambaLayer, constant_count: int) -> None:
    def create_projection(rows: int) -> Tensor:
        """An orthogonal projection of the dimensions that differ between tokens."""
        matrix = nn.init.orthogonal_(torch.empty(rows, layer.units - constant_count))
        return PROJECTION_GAIN * nn.functional.pad(matrix, (constant_count, 0))

    for parameter in (layer.in_proj.weight, *layer.conv1d.parameters()):
        parameter.zero_()
    layer.A_log.copy_(torch.logspace(-2.5, -1.5, layer.heads).log())
    gate, channels, _ = layer.in_proj.weight.split(layer.projection_sizes)
    gate[:, :constant_count] = 2 / constant_count  # open for every token
    value, key, query = channels.split(layer.channel_sizes)
    query.copy_(key.copy_(create_projection(len(key))))
    # silu(x) - silu(-x) = x, so pairs of opposite values carry the embedding through unchanged.
    half = create_projection((len(value) + 1) // 2)
    value.copy_(torch.cat([half, -half])[: len(value)])
    layer.out_proj.weight.copy_(0.7 * value.T)

    value_taps, key_taps, query_taps = layer.conv1d.weight[:, 0].split(layer.channel_sizes)
    value_taps[:, -1] = query_taps[:, -1] = 1  # this token
    key_taps[:, -2] = 1  # the previous token
    assert layer.conv1d.bias is not None
    layer.conv1d.bias[len(value) :] = -1  # sparse keys and queries, so that few match by chance
