"""Mamba-2 (Dao and Gu, 2024). Each head carries a matrix, which it decays, writes and reads:

    value, key, query = silu(convolution(W norm(x)))     over this token and the three before it
    write   = softplus(W_w norm(x) + bias)
    decay   = exp(-rate * write)
    state   = decay * state + write * value key^T
    context = state query + skip * value
    hidden  = x + W_o norm(context * silu(W_g norm(x)))

The paper calls value, key, query, write, decay and skip x, B, C, Δ, Ā and D. The heads share
`query` and `key`. The state update is linear, so the same contexts also come from an attention-like
map, with no loop:

    mixing[t, j] = (query_t · key_j) * decay_(j+1) * ... * decay_t * write_j + skip * (t == j)
    context      = mixing @ value
"""

from collections.abc import Iterator, Mapping

import torch
from torch import Tensor, nn
from torch.nn.functional import silu, softplus

from unrolled.models.architectures.attention import MAP_AXES, VECTOR_AXES, merge_heads, split_heads
from unrolled.models.architectures.base import (
    WEIGHT_DECAY,
    Activations,
    Architecture,
    Layer,
    LayerState,
    Preset,
    get_position,
)
from unrolled.models.architectures.cache import count_cached_tokens, get_rows
from unrolled.models.architectures.interventions import NO_INTERVENTIONS, LayerInterventions
from unrolled.models.architectures.mamba_initialization import initialize_for_recall
from unrolled.models.architectures.network import TiedNetwork
from unrolled.models.architectures.specs import RESIDUAL_STREAM, QuantitySpec, StateSpec
from unrolled.models.architectures.state_space import (
    compute_log_decay,
    compute_retention,
    compute_weights,
    scan_chunks,
    update_state,
)
from unrolled.models.onednn import linear


class MambaLayer(Layer):
    family = "state-space"
    diagram = "mamba"
    specs = (
        QuantitySpec(
            "decay",
            ("token", "head"),
            "gate",
            "How much of the old state is kept.",
            (0, 1),
            ("forget", "keep"),
        ),
        QuantitySpec(
            "write",
            ("token", "head"),
            "gate",
            "How strongly this token is written to the state.",
            (0, None),
            ("ignore", "write"),
        ),
        QuantitySpec("query", ("token", "dim"), "projection", "What this token reads."),
        QuantitySpec("key", ("token", "dim"), "projection", "Where this token is written."),
        QuantitySpec("value", VECTOR_AXES, "projection", "What this token writes."),
        QuantitySpec("context", VECTOR_AXES, "projection", "What the query reads from the state."),
        RESIDUAL_STREAM,
        QuantitySpec("mixing", MAP_AXES, "weights", "The weight of each value in the context."),
    )
    # A trace stores no matrices. "norm", the normalized input, is stored but not displayed.
    state_sources = ("decay", "write", "key", "value", "norm")
    needs_checkpoint = True
    map_sources = ("decay", "write", "query", "key")
    edit_kinds = ("hold", "silence", "wipe", "mute")
    residual = True
    # Weight decay would pull every head's rate towards 1, at which the state lasts a few tokens.
    undecayed_parameters = ("dt_bias", "A_log", "D")

    def __init__(
        self,
        width: int,
        heads: int,
        inner: int,
        state_size: int,
        *,
        groups: int = 1,  # of heads that share a query and a key
        kernel_size: int = 4,
        eps: float = 1e-6,
        bias: bool = False,
        conv_bias: bool = True,
        write_range: tuple[float, float] | None = None,  # `time_step_limit` in transformers
    ) -> None:
        super().__init__()
        self.units, self.heads, self.groups, self.lags = width, heads, groups, kernel_size - 1
        self.write_range = write_range
        self.channel_sizes = [inner, groups * state_size, groups * state_size]  # value, key, query
        channels = sum(self.channel_sizes)
        self.projection_sizes = [inner, channels, heads]  # output gate, channels, write
        self.states = (
            StateSpec("matrix", ("head", "dim", "key_dim"), (heads, inner // heads, state_size)),
            StateSpec("convolution", ("lag", "dim"), (self.lags, channels)),
        )
        self.state_operations = 5 * inner * state_size  # per entry: decay 1, write 2, read 2

        self.norm = nn.RMSNorm(width, eps=eps)
        self.in_proj = nn.Linear(width, sum(self.projection_sizes), bias=bias)
        self.conv1d = nn.Conv1d(channels, channels, kernel_size, groups=channels, bias=conv_bias)
        self.dt_bias = nn.Parameter(torch.logspace(-3, -1, heads).expm1().log())  # write's bias
        self.A_log = nn.Parameter(torch.linspace(1, 8, heads).log())  # log(rate)
        self.D = nn.Parameter(torch.ones(heads))  # skip
        self.output_norm = nn.RMSNorm(inner, eps=eps)
        self.out_proj = nn.Linear(inner, width, bias=bias)
        nn.init.zeros_(self.out_proj.weight)

    @torch.no_grad()
    def set_forget_bias(self, bias: float) -> None:
        """For a zero input, set decay to sigmoid(`bias`) and write to 0.5, as an LSTM's gates."""
        write = torch.tensor(0.5)
        self.dt_bias.fill_(write.expm1().log())
        self.A_log.fill_((softplus(torch.tensor(-float(bias))) / write).log())

    def iterate_reference(self, x: Tensor) -> Iterator[Activations]:
        state, window = (x.new_zeros(spec.shape) for spec in self.states)
        for t in range(len(x)):
            gate, channels, write = self.in_proj(self.norm(x[t])).split(self.projection_sizes)
            window = torch.cat([window, channels[None]])[-self.lags - 1 :]
            value, key, query = silu(self.conv1d(window.T)[:, 0]).split(self.channel_sizes)
            value = value.view(self.heads, -1)
            write = self._limit_write(softplus(write + self.dt_bias))
            decay = torch.exp(-self.A_log.exp() * write)
            context = torch.empty_like(value)
            for h in range(self.heads):
                head_key, head_query = self.select_group(key, h), self.select_group(query, h)
                state[h] = decay[h] * state[h] + write[h] * torch.outer(value[h], head_key)
                context[h] = state[h] @ head_query + self.D[h] * value[h]
            hidden = x[t] + self.out_proj(self.output_norm(context.flatten() * silu(gate)))
            inputs = {"decay": decay, "write": write, "query": query, "key": key, "value": value}
            yield inputs | {"context": context, "hidden": hidden}

    def select_group(self, vector: Tensor, head: int) -> Tensor:
        """The part of a query or key that `head` uses. With one group, that is all of it."""
        return vector.chunk(self.groups)[head * self.groups // self.heads]

    # The fast path: see state_space.py.

    def forward(self, x: Tensor) -> Tensor:
        return self.compute_activations(x)[0]["hidden"]

    def compute_activations(
        self,
        x: Tensor,
        state: LayerState | None = None,
        interventions: LayerInterventions = NO_INTERVENTIONS,
    ) -> tuple[Activations, LayerState]:
        first, norm = get_position(state), self.norm(x)
        gate, channels, write = self._project_input(norm)
        window = self._prepend_window(channels, state.tensors["convolution"] if state else None)
        channels = silu(self._convolve_window(window, first, interventions))
        value, key, query = channels.split(self.channel_sizes, dim=-1)
        value = split_heads(value, self.heads)
        write = self._limit_write(softplus(write + self.dt_bias))
        log_decay = -self.A_log.exp() * write
        decay = log_decay.exp()
        if interventions:
            write = interventions.clamp("write", write, first)
            decay = interventions.reset(interventions.clamp("decay", decay, first), first)
            log_decay = compute_log_decay(decay)

        context, matrix = scan_chunks(
            self._split_groups(query),
            self._split_groups(key),
            value * write.mT[..., None],
            log_decay.mT,
            state.tensors["matrix"] if state else None,
        )
        context = interventions.ablate_heads(context + self.D[:, None, None] * value, first)
        gated = self.output_norm(merge_heads(context) * silu(gate))
        hidden = x + linear(gated, self.out_proj.weight, self.out_proj.bias)
        inputs = {"norm": norm, "decay": decay, "write": write, "query": query, "key": key}
        outputs = {"context": context, "hidden": interventions.clamp("hidden", hidden, first)}
        tensors = {"matrix": matrix, "convolution": window[:, x.shape[1] :]}
        return inputs | {"value": value} | outputs, LayerState(first + x.shape[1], tensors)

    def restore_state(
        self, activations: Activations, checkpoint: LayerState | None = None
    ) -> LayerState:
        first, end = get_position(checkpoint), count_cached_tokens(activations)
        if checkpoint and first == end:
            return checkpoint
        decay, write, key, value = (
            get_rows(activations, name, first) for name in ("decay", "write", "key", "value")
        )
        matrix = update_state(
            checkpoint.tensors["matrix"] if checkpoint else None,
            self._split_groups(key),
            value * write.mT[..., None],
            compute_log_decay(decay).mT,
        )
        window = self._project_input(get_rows(activations, "norm", max(end - self.lags, 0)))[1]
        if end < self.lags:
            window = self._prepend_window(window, None)[:, end:]
        return LayerState(end, {"matrix": matrix, "convolution": window})

    def _project_input(self, norm: Tensor) -> tuple[Tensor, ...]:
        projected = linear(norm, self.in_proj.weight, self.in_proj.bias)
        return tuple(projected.split(self.projection_sizes, dim=-1))

    def _limit_write(self, write: Tensor) -> Tensor:
        return write.clamp(*self.write_range) if self.write_range else write

    def _prepend_window(self, channels: Tensor, window: Tensor | None) -> Tensor:
        """`channels` after those of the preceding tokens, which are 0 at the start of a text."""
        window = channels.new_zeros(self.states[1].shape) if window is None else window
        return torch.cat([window.expand(len(channels), -1, -1), channels], dim=1)

    def _convolve_window(
        self, window: Tensor, first: int, interventions: LayerInterventions
    ) -> Tensor:
        """The causal depthwise convolution, as one multiply-add per lag."""
        kernel, length = self.conv1d.weight[:, 0].T.contiguous(), window.shape[1] - self.lags
        total = window[:, self.lags :] * kernel[-1]
        for tap in range(self.lags):
            earlier = interventions.reset(window[:, tap : tap + length], first, self.lags - tap)
            total = torch.addcmul(total, earlier, kernel[tap])
        return total if self.conv1d.bias is None else total + self.conv1d.bias

    def _split_groups(self, vectors: Tensor) -> Tensor:
        """Queries or keys as [batch, head, token, key_dim], or with one head that broadcasts."""
        if self.groups == 1:
            return vectors[:, None]
        return split_heads(vectors, self.groups).repeat_interleave(self.heads // self.groups, dim=1)

    # The matrix form.

    def compute_map(
        self,
        name: str,
        activations: Activations,
        first: int = 0,
        interventions: LayerInterventions = NO_INTERVENTIONS,
        head: int | None = None,
    ) -> Tensor:
        heads = slice(None) if head is None else slice(head, head + 1)
        query = self._split_groups(get_rows(activations, "query", first))
        key = self._split_groups(activations["key"])
        if self.groups > 1:
            query, key = query[:, heads], key[:, heads]
        log_decay = compute_log_decay(activations["decay"].mT[:, heads])
        mixing = compute_weights(query, key, log_decay) * activations["write"].mT[:, heads, None]
        mixing.diagonal(first, dim1=-2, dim2=-1).add_(self.D[heads, None])
        mixing = interventions.for_head(head).ablate_heads(mixing, first)
        return mixing if head is None else mixing[:, 0]

    def attribute_state(
        self,
        activations: Activations,
        gradients: Mapping[str, Tensor],
        interventions: LayerInterventions = NO_INTERVENTIONS,
    ) -> Tensor:
        """A token has one outer product in each matrix. The last few are also in the window."""
        retention = compute_retention(compute_log_decay(activations["decay"]).mT)[..., 0]
        readout = self._split_groups(activations["key"]) @ gradients["matrix"].mT
        terms = (readout * activations["value"]).sum(-1) * activations["write"].mT * retention
        contributions = terms.sum(dim=(0, 1))
        count = min(self.lags, len(contributions))
        window = self._project_input(get_rows(activations, "norm", len(contributions) - count))[1]
        contributions[-count:] += (window * gradients["convolution"][:, -count:]).sum(dim=(0, 2))
        return contributions

    # For the diagram.

    @property
    def constants(self) -> dict[str, float | list[float]]:
        return {"skip": self.D.tolist()}

    def compute_internals(
        self,
        x: Tensor,
        state: LayerState | None,
        activations: Activations,
        interventions: LayerInterventions = NO_INTERVENTIONS,
    ) -> Activations:
        gate, channels, _ = self._project_input(activations["norm"])
        window = self._prepend_window(channels, state.tensors["convolution"] if state else None)
        merged_heads = merge_heads(activations["context"])
        gated_norm = self.output_norm(merged_heads * silu(gate))
        return {
            "norm": activations["norm"],
            "convolution_input": channels,
            "convolution_output": silu(
                self._convolve_window(window, get_position(state), interventions)
            ),
            "merged_heads": merged_heads,
            "output_gate": silu(gate),
            "gated_norm": gated_norm,
            "mixer_output": self.out_proj(gated_norm),
        }


def build_network(
    vocabulary: int, width: int, layers: int, heads: int, inner: int, state_size: int
) -> TiedNetwork:
    stack = (MambaLayer(width, heads, inner, state_size) for _ in range(layers))
    return TiedNetwork(vocabulary, width, stack)


def get_small_sizes(units: int) -> dict[str, int]:
    return {"width": units, "layers": 2, "heads": 2, "inner": 2 * units, "state_size": 16}


SIZES = {"width": 256, "layers": 5, "heads": 8, "inner": 512, "state_size": 64}
ARCHITECTURE = Architecture(
    title="Mamba",
    family=MambaLayer.family,
    build=build_network,
    presets={
        "full": Preset(SIZES, {"muon": 0.006, "adam": 0.004, **WEIGHT_DECAY}),
        "cpu": Preset(SIZES, {"muon": 0.006, "adam": 0.004, **WEIGHT_DECAY}),
        "quick": Preset(
            {"width": 96, "layers": 3, "heads": 5, "inner": 180, "state_size": 24},
            {"muon": 0.02, "adam": 0.008},
        ),
    },
    get_small_sizes=get_small_sizes,
    initialize_for_text=initialize_for_recall,
)
