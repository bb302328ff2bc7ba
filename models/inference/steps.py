"""Cooperative scheduling: long computations as short steps.

An analysis is a generator that yields its results, and None wherever it can be suspended. A server
runs other jobs at those points, and cancels an analysis by not resuming it.
"""

from collections.abc import Generator, Iterator, Sequence
from contextlib import AbstractContextManager

import torch
from torch import Tensor

from unrolled.models.architectures.base import Activations, State
from unrolled.models.architectures.cache import ActivationCache
from unrolled.models.architectures.edits import Edits, EditsInput
from unrolled.models.inference.model import InferenceModel
from unrolled.models.onednn import use_onednn_for_input, use_onednn_matmul
from unrolled.models.text.tokenizer import Token

MIN_ONEDNN_TOKENS = 64  # from this many, a small model gains from oneDNN too

type Steps[Result] = Iterator[Result | None]


def iterate_results[Result](steps: Steps[Result]) -> Iterator[Result]:
    """The results of `steps`, without the suspension points."""
    return (result for result in steps if result is not None)


def tokenize_and_validate(
    model: InferenceModel, text: str, edits: EditsInput
) -> tuple[list[Token], Edits]:
    """The tokens of `text` and the validated `edits`, if both fit `model`."""
    tokens = model.tokenize(text)
    return tokens, model.validate_edits(edits, len(tokens))


def create_id_batch(model: InferenceModel, tokens: Sequence[Token]) -> Tensor:
    return torch.tensor([[token.id for token in tokens]], device=model.device)


def compute_logits(model: InferenceModel, hidden: Tensor) -> Tensor:
    """`Network.predict`, without gradients and by the faster backend."""
    with torch.no_grad(), use_onednn_matmul(model):
        return model.network.predict(hidden)


def compute_activations_in_steps(
    model: InferenceModel,
    ids: Tensor,
    edits: Edits,
    state: State | None = None,
    state_only: bool = False,
) -> Generator[None, None, tuple[list[ActivationCache], State]]:
    """`Network.compute_activations`, suspended after every `model.step_tokens` tokens."""
    chunks: list[list[Activations]] = []  # [chunk][layer]
    for chunk_ids in _split_into_steps(model, ids):
        if chunks:
            yield None
        with torch.no_grad(), _select_backend(model, chunk_ids):
            chunk, state = model.network.compute_activations(chunk_ids, state, edits, state_only)
        chunks.append(chunk)
    assert state is not None
    return [ActivationCache(*parts) for parts in zip(*chunks, strict=True)], state


def compute_tail_in_steps(
    model: InferenceModel, ids: Tensor, edits: Edits, state: State | None, output_count: int
) -> Generator[None, None, Tensor]:
    """The top layer's `hidden` for the last `output_count` of `ids`, in steps of the same size."""
    outputs: list[Tensor] = []
    remaining_count = ids.shape[1]
    for chunk_ids in _split_into_steps(model, ids):
        if outputs:
            yield None
        remaining_count -= chunk_ids.shape[1]
        count = max(1, output_count - remaining_count)
        with torch.no_grad(), _select_backend(model, chunk_ids):
            hidden, state = model.network.advance_tail(chunk_ids, state, edits, count)
        outputs.append(hidden)
    return torch.cat(outputs, dim=1)[:, -output_count:]


def _split_into_steps(model: InferenceModel, ids: Tensor) -> Sequence[Tensor]:
    # A network that cannot resume would recompute the whole prefix at every step.
    length = max(1, model.step_tokens // len(ids)) if model.network.resumes else ids.shape[1]
    return list(ids.split(length, dim=1))


def _select_backend(model: InferenceModel, ids: Tensor) -> AbstractContextManager[object]:
    if ids.numel() >= MIN_ONEDNN_TOKENS:
        return use_onednn_for_input(ids[..., None])
    return use_onednn_matmul(model)
