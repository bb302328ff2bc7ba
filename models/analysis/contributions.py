"""Which earlier tokens a prediction rests on: each one's contribution through the model's state.

An LSTM's cell, Mamba's matrix and a head's context are all sums with one term per token. A token's
contribution is its terms dotted with the gradient of the target's logit at those sums, added over
layers. That takes one backward pass over one position. It is a first-order estimate: influence.py
has the causal check.
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

from unrolled.models.analysis.contrast import encode_target, validate_distinct
from unrolled.models.architectures.attention import AttentionLayer
from unrolled.models.architectures.base import LayerState
from unrolled.models.architectures.cache import ActivationCache
from unrolled.models.architectures.edits import Edits
from unrolled.models.architectures.interventions import LayerInterventions
from unrolled.models.errors import InputError
from unrolled.models.inference.branches import Branches
from unrolled.models.inference.model import InferenceModel
from unrolled.models.inference.steps import create_id_batch
from unrolled.models.inference.trace import Trace
from unrolled.models.text.tokenizer import Token


def compute_contributions(
    model: InferenceModel,
    trace: Trace,
    target: str | int | None = None,
    versus: str | int | None = None,
    position: int | None = None,
) -> Tensor:
    """Each token's contribution to logit(`target`) - logit(`versus`) after token `position`.

    `target` defaults to the likeliest token, and without `versus` the baseline is the mean logit.
    The result is [position + 1]. Its last entry is 0, because that token is not carried in a state.
    """
    position = trace.resolve_position(position)
    target_id, versus_id = _resolve_ids(model, trace, position, target, versus)
    tokens = trace.tokens[: position + 1]
    return attribute_prediction(model, tokens, trace.layers, trace.edits, target_id, versus_id)


@torch.inference_mode(False)
@torch.enable_grad()
def attribute_prediction(
    model: InferenceModel,
    tokens: Sequence[Token],
    layers: Sequence[ActivationCache],
    edits: Edits,
    target_id: int,
    versus_id: int | None,
) -> Tensor:
    """The contributions to the prediction after `tokens`, whose activations `layers` begin with."""

    def compute_objective(hidden: Tensor) -> Tensor:
        return _sum_logit_differences(model, hidden[:, -1], [target_id], [versus_id])

    position, ids = len(tokens) - 1, create_id_batch(model, tokens)
    if position == 0:
        return torch.zeros(1, device=model.device)
    if not model.network.resumes:  # its state is out of reach, so use gradient x input
        hidden, [[[embeddings]], *_] = model.network.record_graph(ids, edits)
        (gradient,) = torch.autograd.grad(compute_objective(hidden), embeddings)
        return functional.pad((gradient * embeddings.detach())[0, :-1].sum(-1), (0, 1))

    prefix = [layer.slice_tokens(0, position) for layer in layers]
    with torch.no_grad():
        state = model.network.restore_state(prefix)
    leaves = [
        {name: tensor.detach().clone().requires_grad_() for name, tensor in layer.tensors.items()}
        for layer in state
    ]
    activations, _ = model.network.compute_activations(
        ids[:, -1:],
        [LayerState(position, tensors) for tensors in leaves],
        edits,
        state_only=True,
    )
    gradients = iter(
        torch.autograd.grad(
            compute_objective(activations[-1]["hidden"]),
            [leaf for tensors in leaves for leaf in tensors.values()],
            materialize_grads=True,
        )
    )
    with torch.no_grad():
        by_layer = [
            layer.attribute_state(
                prefix[index],
                {name: next(gradients) for name in leaves[index]},
                LayerInterventions.for_layer(edits, index),
            )
            for index, layer in enumerate(model.network.layers)
        ]
    return functional.pad(torch.stack(by_layer).sum(0), (0, 1))


@torch.inference_mode(False)
@torch.enable_grad()
def compute_contribution_batch(
    model: InferenceModel,
    trace: Trace,
    positions: Sequence[int],
    targets: Sequence[int | None],
    rivals: Sequence[int | None],
) -> list[Tensor]:
    """`compute_contributions` at ascending `positions`, from 1 on, in one backward pass."""
    ids = map(partial(_resolve_ids, model, trace), positions, targets, rivals, strict=True)
    target_ids, versus_ids = zip(*ids, strict=True)
    branches = Branches(trace, positions)
    leaves = {
        (index, name): tensor.requires_grad_()
        for index, layer in enumerate(model.network.layers)
        if not isinstance(layer, AttentionLayer)
        for name, tensor in branches.states[index].items()
    }
    tokens = [trace.tokens[position] for position in positions]
    hidden = branches.advance(create_id_batch(model, tokens)[0])
    gradients = torch.autograd.grad(
        _sum_logit_differences(model, hidden, target_ids, versus_ids),
        [*leaves.values(), *branches.attention.values()],
        materialize_grads=True,
    )
    state_gradients: dict[int, dict[str, Tensor]] = defaultdict(dict)
    for (index, name), gradient in zip(leaves, gradients, strict=False):
        state_gradients[index][name] = gradient

    totals = hidden.new_zeros(len(positions), positions[-1] + 1)
    # value · gradient at the value = attention weight * gradient at the weight
    for weights, gradient in zip(
        branches.attention.values(), gradients[len(leaves) :], strict=True
    ):
        totals[:, :-1] += (weights.detach() * gradient).sum(0)[:, : positions[-1]]
    with torch.no_grad():
        for index, by_name in state_gradients.items():
            for row, position in enumerate(positions):
                totals[row, :position] += model.network.layers[index].attribute_state(
                    trace.layers[index].slice_tokens(0, position),
                    {name: gradient[row, None] for name, gradient in by_name.items()},
                )
    return [totals[row, : position + 1] for row, position in enumerate(positions)]


def _sum_logit_differences(
    model: InferenceModel,
    hidden: Tensor,
    target_ids: Sequence[int],
    versus_ids: Sequence[int | None],
) -> Tensor:
    """logit(target) - logit(rival), summed over the rows of `hidden`. None is the mean logit."""
    logits = model.network.predict(hidden)
    weights = torch.zeros_like(logits)
    for row, target_id, versus_id in zip(weights, target_ids, versus_ids, strict=True):
        if versus_id is None:
            row.fill_(-1 / len(row))
        else:
            row[versus_id] = -1
        row[target_id] += 1
    return (weights * logits).sum()


def _resolve_ids(
    model: InferenceModel,
    trace: Trace,
    position: int,
    target: str | int | None,
    versus: str | int | None,
) -> tuple[int, int | None]:
    """The first token of each. The default target is the likeliest token other than `versus`."""
    versus_ids = () if versus is None else encode_target(model, trace, position, versus)
    if target is None:
        target = next(id for id in trace.next_ids[position].tolist() if (id,) != versus_ids[:1])
    target_ids = encode_target(model, trace, position, target)
    validate_distinct(target_ids, versus_ids)
    if target_ids[:1] == versus_ids[:1]:
        raise InputError(
            f"`target` and `versus` both begin with the token "
            f"{model.tokenizer.piece(target_ids[0])!r}. Add it to the text, and compare the rest."
        )
    return target_ids[0], versus_ids[0] if versus_ids else None
