"""Networks that run their own layers: embed the tokens, pass them up the layers, predict."""

from collections.abc import Iterable, Sequence
from typing import cast

from torch import Tensor, nn
from torch.nn import functional

from unrolled.models.architectures.base import Activations, GraphNodes, Layer, Network, State
from unrolled.models.architectures.edits import Edits
from unrolled.models.architectures.interventions import LayerInterventions
from unrolled.models.onednn import multiply_by_vocabulary


class SequentialNetwork(Network):
    """Runs `layers` one after another. A subclass implements `predict`."""

    supports_batched_decoding = True

    def __init__(self, embedding: nn.Embedding, layers: Iterable[Layer]) -> None:
        super().__init__()
        self.embedding = embedding
        self.layers = cast(Sequence[Layer], nn.ModuleList(layers))

    def embed(self, ids: Tensor) -> Tensor:
        x: Tensor = self.embedding(ids)
        return x

    def get_embedding_matrix(self) -> Tensor:
        return self.embedding.weight

    def forward(self, ids: Tensor) -> Tensor:
        x = self.embed(ids)
        for layer in self.layers:
            x = layer(x)
        return self.predict(x)

    def compute_activations(
        self, ids: Tensor, state: State | None = None, edits: Edits = (), state_only: bool = False
    ) -> tuple[list[Activations], State]:
        x = self.embed(ids)
        all_activations, next_state = [], []
        for index, layer in enumerate(self.layers):
            layer_state = state[index] if state else None
            interventions = LayerInterventions.for_layer(edits, index)
            activations: Activations
            if state_only and not interventions:
                hidden, layer_state = layer.advance(x, layer_state)
                activations = {"hidden": hidden}
            else:
                activations, layer_state = layer.compute_activations(x, layer_state, interventions)
            all_activations.append(activations)
            next_state.append(layer_state)
            x = activations["hidden"]
        return all_activations, next_state

    def advance_tail(
        self, ids: Tensor, state: State | None, edits: Edits, output_count: int
    ) -> tuple[Tensor, State]:
        if edits:
            return super().advance_tail(ids, state, edits, output_count)
        x, next_state = self.embed(ids), []
        for index, layer in enumerate(self.layers):
            count = output_count if layer is self.layers[-1] else ids.shape[1]
            x, layer_state = layer.advance_tail(x, state[index] if state else None, count)
            next_state.append(layer_state)
        return x, next_state

    def record_graph(self, ids: Tensor, edits: Edits = ()) -> tuple[Tensor, list[GraphNodes]]:
        x = self.embed(ids).detach().requires_grad_()
        all_nodes = [[[x]]]
        for index, layer in enumerate(self.layers):
            x, nodes = layer.record_graph(x, LayerInterventions.for_layer(edits, index))
            all_nodes.append(nodes)
        return x, all_nodes


class TiedNetwork(SequentialNetwork):
    """The network of every trained architecture. Its output layer is its embedding table."""

    def __init__(self, vocabulary: int, width: int, layers: Iterable[Layer]) -> None:
        embedding = nn.Embedding(vocabulary, width)
        nn.init.normal_(embedding.weight, std=0.03)
        super().__init__(embedding, layers)
        units = self.layers[-1].units
        self.to_width = nn.Identity() if units == width else nn.Linear(units, width, bias=False)
        self.output_norm = nn.RMSNorm(width, eps=1e-6)

    def embed(self, ids: Tensor) -> Tensor:
        x = self.embedding(ids)
        return functional.rms_norm(x, x.shape[-1:], eps=1e-6)

    def predict(self, hidden: Tensor) -> Tensor:
        """A token's logit is the dot product of its embedding with the top layer's output."""
        output = self.output_norm(self.to_width(hidden))
        return multiply_by_vocabulary(output, self.embedding.weight)

    def compute_output_internals(self, hidden: Tensor) -> Activations:
        projected = self.to_width(hidden)
        return {"output_projection": projected, "output_norm": self.output_norm(projected)}

    def count_matrix_weights(self) -> int:
        return super().count_matrix_weights() + self.embedding.weight.numel()
