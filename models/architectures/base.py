"""The contract for an architecture: the `Layer` and `Network` interfaces, and a registry entry.

A layer produces two things. Its *activations* have one row per token and are what the page shows.
Its *state* is all that the next token needs: a fixed-size recurrent state, or a KV cache.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from torch import Tensor, nn

from unrolled.models.architectures.autograd import EmbeddingCapture
from unrolled.models.architectures.edits import Edits
from unrolled.models.architectures.interventions import NO_INTERVENTIONS, LayerInterventions
from unrolled.models.architectures.specs import Cost, Family, QuantitySpec, StateSpec

# One layer's values by name: [batch, token, unit] or [batch, head, token, dim].
type Activations = Mapping[str, Tensor]
# Where to measure gradients: for each quantity, tensors that concatenate to [batch, token, unit].
type GraphNodes = list[list[Tensor]]


class LayerState(NamedTuple):
    """A layer's state after `position` tokens. A batch size of 1 broadcasts to any batch."""

    position: int
    tensors: Mapping[str, Tensor]


type State = Sequence[LayerState]  # one per layer


def get_position(state: LayerState | None) -> int:
    """The position of the next token. A state of None is the start of a text."""
    return state.position if state else 0


class Layer(nn.Module):
    """One layer of any architecture. `forward(x)` returns its `hidden` output alone, for training.

    A layer that an adapter runs only has to declare itself and implement `restore_state`.
    """

    family: Family
    diagram: str | None = None  # the diagram and equations that the page shows for it
    specs: tuple[QuantitySpec, ...]  # always includes "hidden"
    states: tuple[StateSpec, ...] = ()  # empty if the state is unknown
    state_sources: tuple[str, ...]  # the activations that `restore_state` reads
    map_sources: tuple[str, ...] = ()  # the activations that `compute_map` reads
    needs_checkpoint = False  # whether `restore_state` is linear in the tokens without one
    edit_kinds: tuple[str, ...] = ()
    residual = False  # whether it adds to its input, or replaces it
    undecayed_parameters: tuple[str, ...] = ()  # the names of those exempt from weight decay
    units: int
    heads = 0
    state_operations = 0  # FLOPs to update and read the state, per cached token if it grows

    @cached_property
    def quantities(self) -> tuple[str, ...]:
        """The names of the activations that are stored."""
        return tuple(spec.name for spec in self.specs if not spec.is_map)

    @cached_property
    def maps(self) -> tuple[str, ...]:
        """The names that `compute_map` accepts."""
        return tuple(spec.name for spec in self.specs if spec.is_map)

    @cached_property
    def gate_names(self) -> tuple[str, ...]:
        return tuple(spec.name for spec in self.specs if spec.role == "gate")

    @property
    def constants(self) -> dict[str, float | list[float]]:
        """The numbers in its equations that do not depend on the text."""
        return {}

    def get_spec(self, name: str) -> QuantitySpec:
        return next(spec for spec in self.specs if spec.name == name)

    def set_forget_bias(self, bias: float) -> None:
        """Bias the layer towards keeping its state. A layer without a forget gate ignores it."""

    def iterate_reference(self, x: Tensor) -> Iterator[Activations]:
        """Each token's activations for `x` [token, width], from the equations as a plain loop."""
        raise NotImplementedError

    def compute_activations(
        self,
        x: Tensor,
        state: LayerState | None = None,
        interventions: LayerInterventions = NO_INTERVENTIONS,
    ) -> tuple[Activations, LayerState]:
        """The activations of the tokens `x` that follow `state`, and the state after them.

        With one token per row and each row's own state, this is the batched decode step.
        """
        raise NotImplementedError

    def advance(self, x: Tensor, state: LayerState | None = None) -> tuple[Tensor, LayerState]:
        """Like `compute_activations`, but returns only `hidden` and the state."""
        activations, state = self.compute_activations(x, state)
        return activations["hidden"], state

    def advance_tail(
        self, x: Tensor, state: LayerState | None, output_count: int
    ) -> tuple[Tensor, LayerState]:
        """Like `advance`, but with `hidden` for only the last `output_count` tokens, at least 1."""
        hidden, state = self.advance(x, state)
        return hidden[:, -output_count:], state

    def restore_state(
        self, activations: Activations, checkpoint: LayerState | None = None
    ) -> LayerState:
        """The state after the last token of `activations`, which begin at position 0.

        `checkpoint` is an earlier state of the same text, which the layer may start from.
        """
        raise NotImplementedError

    def compute_map(
        self,
        name: str,
        activations: Activations,
        first: int = 0,
        interventions: LayerInterventions = NO_INTERVENTIONS,
        head: int | None = None,
    ) -> Tensor:
        """The rows from `first` on of a map. With `head`, the result has no head axis."""
        raise NotImplementedError

    def attribute_state(
        self,
        activations: Activations,
        gradients: Mapping[str, Tensor],
        interventions: LayerInterventions = NO_INTERVENTIONS,
    ) -> Tensor:
        """Each token's term in the state after `activations`, dotted with that state's `gradients`.

        The batch size is 1, and the result is [token].
        """
        raise NotImplementedError

    def compute_internals(
        self,
        x: Tensor,
        state: LayerState | None,
        activations: Activations,
        interventions: LayerInterventions = NO_INTERVENTIONS,
    ) -> Activations:
        """The intermediate values between `x` and its `activations` that a trace does not store."""
        return {}

    def record_graph(
        self, x: Tensor, interventions: LayerInterventions = NO_INTERVENTIONS
    ) -> tuple[Tensor, GraphNodes]:
        """`hidden`, and the autograd nodes at which to measure a gradient for each token."""
        hidden = self.compute_activations(x, None, interventions)[0]["hidden"]
        return hidden, [[hidden]]


class Network(nn.Module, ABC):
    """A next-token model. A subclass sets `layers`."""

    layers: Sequence[Layer]
    resumes = True  # whether a state spares it from reading the earlier tokens again
    supports_batched_decoding = False  # whether `inference.batching` can run its layers one by one

    @abstractmethod
    def embed(self, ids: Tensor) -> Tensor:
        """The first layer's input, [batch, token, width]."""

    @abstractmethod
    def predict(self, hidden: Tensor) -> Tensor:
        """The logits for the next token, from the top layer's `hidden`."""

    @abstractmethod
    def forward(self, ids: Tensor) -> Tensor:
        """The logits alone, [batch, token, vocabulary], for training and scoring."""

    @abstractmethod
    def compute_activations(
        self, ids: Tensor, state: State | None = None, edits: Edits = (), state_only: bool = False
    ) -> tuple[list[Activations], State]:
        """Each layer's activations for the `ids` that follow `state`, and the state after them.

        With `state_only`, the activations may hold nothing but "hidden".
        """

    @abstractmethod
    def get_embedding_matrix(self) -> Tensor:
        """One vector per token, [vocabulary, width]."""

    def advance_tail(
        self, ids: Tensor, state: State | None, edits: Edits, output_count: int
    ) -> tuple[Tensor, State]:
        """The top layer's `hidden` for the last `output_count` of `ids`, and the next state."""
        activations, state = self.compute_activations(ids, state, edits, state_only=True)
        return activations[-1]["hidden"][:, -output_count:], state

    def count_parameters(self) -> int:
        return sum(parameter.numel() for parameter in self.parameters())

    def record_graph(self, ids: Tensor, edits: Edits = ()) -> tuple[Tensor, list[GraphNodes]]:
        """The top layer's `hidden`, and the autograd nodes of the embeddings and of each layer."""
        with EmbeddingCapture(self.get_embedding_matrix()) as capture:
            activations, _ = self.compute_activations(ids, edits=edits)
        outputs = [capture.embeddings, *(layer["hidden"] for layer in activations)]
        return outputs[-1], [[[output]] for output in outputs]

    def restore_state(
        self, activations: Sequence[Activations], checkpoint: State | None = None
    ) -> State:
        """`Layer.restore_state` for every layer."""
        return [
            layer.restore_state(activations[index], checkpoint[index] if checkpoint else None)
            for index, layer in enumerate(self.layers)
        ]

    def compute_output_internals(self, hidden: Tensor) -> Activations:
        """The intermediate values of `predict`, if they are known."""
        return {}

    @cached_property
    def names(self) -> dict[str, tuple[int, str]]:
        """The layer index and quantity for each trace key, such as "layer0.forget"."""
        return {
            f"layer{index}.{spec.name}": (index, spec.name)
            for index, layer in enumerate(self.layers)
            for spec in layer.specs
        }

    def get_spec(self, name: str) -> QuantitySpec:
        index, quantity = self.names[name]
        return self.layers[index].get_spec(quantity)

    @property
    def readable_layers(self) -> range:
        """The layers that `predict` can read: the top one, and those on its residual stream."""
        lowest = len(self.layers) - 1
        while lowest and self.layers[lowest].residual:
            lowest -= 1
        return range(lowest, len(self.layers))

    def count_matrix_weights(self) -> int:
        """The number of weights that multiply each token's activations."""
        return sum(
            weight.numel()
            for module in self.modules()
            if not isinstance(module, nn.Embedding)
            for weight in module.parameters(recurse=False)
            if weight.dim() >= 2
        )

    @cached_property
    def cost(self) -> Cost | None:
        """None if a layer's state is unknown."""
        if not all(layer.states for layer in self.layers):
            return None
        states = [spec for layer in self.layers for spec in layer.states]
        return Cost(
            state_bytes=sum(spec.byte_count for spec in states if not spec.grows),
            state_bytes_per_token=sum(spec.byte_count for spec in states if spec.grows),
            operations=2 * self.count_matrix_weights()
            + sum(layer.state_operations for layer in self.layers),
            operations_per_token=sum(
                layer.state_operations for layer in self.layers if layer.states[0].grows
            ),
        )


def select_muon_parameters(module: nn.Module) -> list[nn.Parameter]:
    """The matrices that multiply activations: no embedding table, convolution kernel or vector."""
    tables = {id(part.weight) for part in module.modules() if isinstance(part, nn.Embedding)}
    return [
        weight
        for weight in module.parameters()
        if weight.dim() == 2 and min(weight.shape) > 1 and id(weight) not in tables
    ]


def select_undecayed_parameters(module: nn.Module) -> list[nn.Parameter]:
    layers = (part for part in module.modules() if isinstance(part, Layer))
    return [layer.get_parameter(name) for layer in layers for name in layer.undecayed_parameters]


@dataclass(frozen=True)
class Preset:
    """An architecture's settings for one `unrolled train --preset`."""

    sizes: dict[str, int]  # keyword arguments of `Architecture.build`
    rates: dict[str, float]  # keyword arguments of `training.optimizer.Rates`


@dataclass(frozen=True)
class Architecture:
    title: str
    family: Family
    build: Callable[..., Network]  # takes `vocabulary` and the sizes
    presets: dict[str, Preset]
    get_small_sizes: Callable[[int], dict[str, int]]  # for a toy network of the given width
    initialize_for_text: Callable[[Network], None] | None = None  # applied by `unrolled train`

    @property
    def sizes(self) -> dict[str, int]:
        """The bundled model's sizes: 4.2M parameters with a vocabulary of 8,192."""
        return self.presets["cpu"].sizes


WEIGHT_DECAY = {"muon_decay": 0.05, "adam_decay": 0.05}  # in the "full" and "cpu" presets
