"""Scaled dot-product attention (Vaswani et al., 2017):

    scores    = query · key / √dim
    attention = softmax(scores, with later tokens masked)
    context   = attention · value

All tensors are [batch, head, token, dim]. With fewer queries than keys, the queries belong to
the last tokens.
"""

import math
from collections.abc import Mapping

import torch
from torch import Tensor
from torch.nn import functional

from unrolled.models.architectures.base import Activations, Layer, LayerState, get_position
from unrolled.models.architectures.cache import (
    concat_with_cache,
    count_cached_tokens,
    get_rows,
    select_quantities,
)
from unrolled.models.architectures.interventions import NO_INTERVENTIONS, LayerInterventions
from unrolled.models.architectures.specs import RESIDUAL_STREAM, Axis, QuantitySpec, StateSpec

VECTOR_AXES: tuple[Axis, ...] = ("head", "token", "dim")
MAP_AXES: tuple[Axis, ...] = ("head", "token", "source")


def compute_attention_scores(query: Tensor, key: Tensor, scale: float | None = None) -> Tensor:
    """How well each query matches each key, before the mask: [batch, head, query, key]."""
    return (query * (scale or 1 / math.sqrt(query.shape[-1]))) @ key.mT


def create_causal_mask(query: Tensor, key: Tensor, window: int | None = None) -> Tensor:
    """[query, key]: minus infinity at later tokens and at those outside `window`, else 0."""
    shape = query.shape[-2], key.shape[-2]
    first = shape[1] - shape[0]
    mask = query.new_full(shape, -math.inf).triu_(first + 1)
    return mask + query.new_full(shape, -math.inf).tril_(first - window) if window else mask


def compute_attention_weights(query: Tensor, key: Tensor) -> Tensor:
    """Each token's weights over itself and the tokens before it."""
    return (compute_attention_scores(query, key) + create_causal_mask(query, key)).softmax(dim=-1)


def create_positions(x: Tensor, first: int = 0) -> Tensor:
    """The positions [token] of `x` [..., token, any], which begins at position `first`."""
    return torch.arange(first, first + x.shape[-2], device=x.device)


def split_heads(x: Tensor, heads: int) -> Tensor:
    return torch.unflatten(x, -1, (heads, -1)).transpose(1, 2)  # [batch, head, token, dim]


def merge_heads(x: Tensor) -> Tensor:
    return x.transpose(1, 2).flatten(2)  # [batch, token, head * dim]


def _extend_kv_cache(state: LayerState | None, key: Tensor, value: Tensor) -> LayerState:
    tensors = {"key": key, "value": value}
    if state:
        tensors = {name: concat_with_cache(state.tensors, name, x) for name, x in tensors.items()}
    return LayerState(get_position(state) + key.shape[-2], tensors)


class AttentionLayer(Layer):
    """The KV cache, fast path and maps of any layer with causal softmax attention.

    A subclass implements `project` and `apply_output_and_mlp`, unless an adapter runs it.
    """

    family = "attention"
    diagram: str | None = "attention"
    specs: tuple[QuantitySpec, ...] = (
        QuantitySpec("query", VECTOR_AXES, "projection", "What this token looks for."),
        QuantitySpec("key", VECTOR_AXES, "projection", "What this token is found by."),
        QuantitySpec("value", VECTOR_AXES, "projection", "What this token passes on if found."),
        QuantitySpec("context", VECTOR_AXES, "projection", "The values, weighted by attention."),
        RESIDUAL_STREAM,
        QuantitySpec("scores", MAP_AXES, "scores", "How well each query matches each key."),
        QuantitySpec(
            "attention", MAP_AXES, "weights", "The scores after the mask and softmax.", (0, 1)
        ),
    )
    state_sources: tuple[str, ...] = ("key", "value")  # the KV cache
    map_sources = ("query", "key")
    edit_kinds: tuple[str, ...] = ("mute", "hide", "window")
    residual = True

    def __init__(
        self,
        units: int,
        heads: int,
        head_dim: int,
        *,
        scale: float | None = None,  # of the scores; by default 1 / √dim
        softcap: float | None = None,  # scores are squashed by tanh to within ± this
        window: int | None = None,  # a token attends to at most this many tokens, itself included
    ) -> None:
        super().__init__()
        self.units, self.heads, self.head_dim = units, heads, head_dim
        self.scale, self.softcap, self.window = scale, softcap, window
        self.states = tuple(
            StateSpec(name, VECTOR_AXES, (heads, 1, head_dim)) for name in ("key", "value")
        )
        self.state_operations = 4 * heads * head_dim  # one score and one weighted value per head

    @property
    def constants(self) -> dict[str, float | list[float]]:
        optional = {"score_cap": self.softcap, "window": self.window}
        scale = self.scale or 1 / math.sqrt(self.head_dim)
        return {"score_scale": scale, **{name: value for name, value in optional.items() if value}}

    def project(self, x: Tensor, positions: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The queries, keys and values of `x`, whose tokens are at `positions` [token]."""
        raise NotImplementedError

    def apply_output_and_mlp(self, x: Tensor, context: Tensor, positions: Tensor) -> Tensor:
        """The layer's `hidden` output, given its input and its heads' contexts."""
        raise NotImplementedError

    def compute_scores(self, query: Tensor, key: Tensor) -> Tensor:
        scores = compute_attention_scores(query, key, self.scale)
        return torch.tanh(scores / self.softcap) * self.softcap if self.softcap else scores

    def compute_attention(
        self, query: Tensor, key: Tensor, interventions: LayerInterventions = NO_INTERVENTIONS
    ) -> Tensor:
        mask = create_causal_mask(query, key, self.window)
        return interventions.softmax(self.compute_scores(query, key).add_(mask))

    def compute_context(
        self,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        interventions: LayerInterventions = NO_INTERVENTIONS,
    ) -> Tensor:
        """attention @ value, if possible in a fused kernel that never stores the weights."""
        if interventions or self.softcap:
            return self.compute_attention(query, key, interventions) @ value
        is_square = query.shape[-2] == key.shape[-2] <= (self.window or math.inf)
        mask = None if is_square else create_causal_mask(query, key, self.window)
        return functional.scaled_dot_product_attention(
            query, key, value, mask, is_causal=is_square, scale=self.scale
        )

    def forward(self, x: Tensor) -> Tensor:
        return self.compute_activations(x)[0]["hidden"]

    def compute_activations(
        self,
        x: Tensor,
        state: LayerState | None = None,
        interventions: LayerInterventions = NO_INTERVENTIONS,
    ) -> tuple[Activations, LayerState]:
        first = get_position(state)
        positions = interventions.remove_positions(create_positions(x, first))
        query, key, value = self.project(x, positions)
        state = _extend_kv_cache(state, key, value)
        context = self.compute_context(
            query, state.tensors["key"], state.tensors["value"], interventions
        )
        hidden = self.apply_output_and_mlp(x, context, positions)
        heads = {"query": query, "key": key, "value": value, "context": context}
        return heads | {"hidden": interventions.clamp("hidden", hidden, first)}, state

    def advance_tail(
        self, x: Tensor, state: LayerState | None, output_count: int
    ) -> tuple[Tensor, LayerState]:
        """The earlier tokens need only their keys and values."""
        positions, tail = create_positions(x, get_position(state)), slice(-output_count, None)
        query, key, value = self.project(x, positions)
        state = _extend_kv_cache(state, key, value)
        context = self.compute_context(
            query[:, :, tail], state.tensors["key"], state.tensors["value"]
        )
        return self.apply_output_and_mlp(x[:, tail], context, positions[tail]), state

    def restore_state(
        self, activations: Activations, checkpoint: LayerState | None = None
    ) -> LayerState:
        kv_cache = select_quantities(activations, self.state_sources)
        return LayerState(count_cached_tokens(kv_cache), kv_cache)

    def compute_map(
        self,
        name: str,
        activations: Activations,
        first: int = 0,
        interventions: LayerInterventions = NO_INTERVENTIONS,
        head: int | None = None,
    ) -> Tensor:
        query = get_rows(activations, "query", first, head)
        key = get_rows(activations, "key", 0, head)
        if name == "scores":
            return self.compute_scores(query, key)
        return self.compute_attention(query, key, interventions.for_head(head))

    def attribute_state(
        self,
        activations: Activations,
        gradients: Mapping[str, Tensor],
        interventions: LayerInterventions = NO_INTERVENTIONS,
    ) -> Tensor:
        """The gradient at a cached value is its attention weight times that at the context."""
        return (activations["value"] * gradients["value"]).sum(dim=(0, 1, 3))
