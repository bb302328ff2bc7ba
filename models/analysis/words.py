"""Predictions as whole words: completing the likeliest tokens, and scoring any word."""

import itertools
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

import torch

from unrolled.models.analysis.contrast import MAX_TARGET_TOKENS, sum_log_probabilities
from unrolled.models.architectures.cache import get_rows
from unrolled.models.errors import InputError, validate_integer
from unrolled.models.inference.branches import create_branches
from unrolled.models.inference.model import InferenceModel
from unrolled.models.inference.predictions import TOP_K, get_rank
from unrolled.models.inference.steps import compute_logits
from unrolled.models.inference.trace import Trace
from unrolled.models.onednn import use_onednn_matmul
from unrolled.models.text.tokenizer import get_common_prefix_length

DEFAULT_PREDICTION_COUNT = 5
MAX_COMPLETION_CHARACTERS = 20
# The end of a text after which a word needs no space: whitespace, or an opening bracket or quote.
WORD_START = re.compile(r"""(?:^|\s)["'“‘(\[]*\Z""")


@dataclass(frozen=True)
class WordPrediction:
    id: int
    piece: str | None  # the predicted token; "" is the end of the text, None part of a character
    completion: str  # the rest of its word, by greedy decoding
    probability: float  # of `piece` alone


@dataclass(frozen=True)
class WordScore:
    word: str
    pieces: list[str | None]
    probability: float  # of all its pieces in turn
    first_probability: float  # of its first piece
    rank: int  # of its first piece; 1 for the likeliest token


def complete_predictions(
    model: InferenceModel,
    trace: Trace,
    position: int | None = None,
    count: int = DEFAULT_PREDICTION_COUNT,
) -> list[WordPrediction]:
    """The `count` likeliest tokens after `position`, each continued to the end of its word."""
    return complete_prediction_batch(model, trace, [trace.resolve_position(position)], count)[0]


@torch.no_grad()
def complete_prediction_batch(
    model: InferenceModel,
    trace: Trace,
    positions: Sequence[int],
    count: int = DEFAULT_PREDICTION_COUNT,
) -> list[list[WordPrediction]]:
    """`complete_predictions` at ascending `positions`. Several need `supports_branches`."""
    validate_integer("count", count, 1, TOP_K)
    top_ids = trace.next_ids[positions, :count]
    count = top_ids.shape[1]  # a vocabulary can be smaller
    ids = top_ids.flatten().tolist()
    token_counts = [position + 1 for position in positions for _ in range(count)]
    predictions = map(
        WordPrediction,
        ids,
        map(model.tokenizer.piece, ids),
        _complete_words(model, trace, token_counts, ids),
        trace.next_probabilities[positions, :count].flatten().tolist(),
        strict=True,
    )
    return list(map(list, itertools.batched(predictions, count, strict=True)))


def _complete_words(
    model: InferenceModel, trace: Trace, token_counts: list[int], first_ids: list[int]
) -> list[str]:
    """The rest of the word that each of `first_ids` begins, after its number of tokens."""
    completions = [""] * len(first_ids)
    last_ids = {  # by row, for the words that are unfinished
        row: id
        for row, id in enumerate(first_ids)
        if (model.tokenizer.piece(id) or "")[-1:].isalpha() and token_counts[row] < model.max_tokens
    }
    if not last_ids:
        return completions
    branches = create_branches(trace, [token_counts[row] for row in last_ids])
    for step in itertools.count(1):
        with use_onednn_matmul(model):
            hidden = branches.advance(torch.tensor([*last_ids.values()], device=model.device))
        next_ids = compute_logits(model, hidden).argmax(dim=-1).tolist()
        rows, last_ids, indices = list(last_ids), {}, []
        for index, (row, id) in enumerate(zip(rows, next_ids, strict=True)):
            piece = model.tokenizer.piece(id) or ""
            if piece.isalpha() and len(completions[row]) < MAX_COMPLETION_CHARACTERS:
                completions[row] += piece
                if token_counts[row] + step < model.max_tokens:
                    last_ids[row] = id
                    indices.append(index)
        if not last_ids:
            break
        branches.select(indices)
    return completions


def encode_next_word(
    model: InferenceModel, trace: Trace, word: str, position: int | None = None
) -> tuple[int, list[int]]:
    """The position that predicts `word`, and the ids that it takes there; see `score_word`."""
    position = trace.resolve_position(position)
    if not isinstance(word, str) or not (word := word.strip()):
        raise InputError("`word` must be a string with at least one visible character.")
    text = trace.get_text(position + 1)
    separator = " " if word[0].isalnum() and not WORD_START.search(text) else ""
    before, after = model.tokenizer.encode([text, text + separator + word])
    shared = get_common_prefix_length(before, after)
    position, ids = max(position - (len(before) - shared), 0), after[shared:]
    if not 1 <= len(ids) <= MAX_TARGET_TOKENS:
        raise InputError(f"`word` must be 1 to {MAX_TARGET_TOKENS} tokens long, not {len(ids):,}.")
    return position, ids


@torch.no_grad()
def score_word(
    model: InferenceModel, trace: Trace, word: str, position: int | None = None
) -> WordScore:
    """The probability and rank of `word` as the next word after the token at `position`.

    A space is inserted where a new word needs one. If the text ends with a space that belongs to
    the word's first token, the prediction is the one made before that space.
    """
    position, ids = encode_next_word(model, trace, word, position)
    model.check_length(position + len(ids))

    hidden = get_rows(trace.layers[-1].slice_tokens(0, position + 1), "hidden", position)
    if len(ids) > 1:
        inputs = torch.tensor([ids[:-1]], device=model.device)
        state = trace.get_state(position + 1)
        layers, _ = model.network.compute_activations(inputs, state, trace.edits, state_only=True)
        hidden = torch.cat([hidden, layers[-1]["hidden"]], dim=1)
    log_probabilities = compute_logits(model, hidden[0]).log_softmax(dim=-1).cpu()
    return WordScore(
        word.strip(),
        [model.tokenizer.piece(id) for id in ids],
        math.exp(sum_log_probabilities(log_probabilities, tuple(ids))),
        math.exp(log_probabilities[0, ids[0]]),
        get_rank(log_probabilities[0], ids[0]),
    )
