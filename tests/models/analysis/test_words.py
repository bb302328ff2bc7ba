import pytest
import torch

import unrolled
from unrolled.models.analysis.words import MAX_COMPLETION_CHARACTERS, complete_prediction_batch
from unrolled.models.architectures import ARCHITECTURES

TEXT = "Anna Swift lives by the river. One day a letter came for Anna"


@pytest.fixture(scope="module")
def transformer():
    return unrolled.load("transformer", "cpu")


def test_prediction_is_completed_to_a_word_and_keeps_its_probability(transformer):
    predictions, trace = transformer.complete_predictions(TEXT), transformer.trace(TEXT)
    assert (predictions[0].piece, predictions[0].completion) == (" Sw", "ift")
    assert [p.probability for p in predictions] == trace.next_probabilities[-1, :5].tolist()
    assert all(not p.completion for p in predictions if not p.piece[-1].isalpha())


def complete_by_full_passes(model, ids):
    completion = ""
    while (model.tokenizer.piece(ids[-1]) or "")[-1:].isalpha() and len(ids) <= model.max_tokens:
        ids = [*ids, int(model.network(torch.tensor([ids]))[0, -1].argmax())]
        piece = model.tokenizer.piece(ids[-1]) or ""
        if not piece.isalpha() or len(completion) >= MAX_COMPLETION_CHARACTERS:
            break
        completion += piece
    return completion


@pytest.mark.parametrize("name", [*ARCHITECTURES, "wrapped", "gpt2", "hf:mamba"])
def test_completions_equal_greedy_decoding_by_full_passes(get_tiny_model, name):
    model = get_tiny_model(name)
    trace = model.trace("The keys to the old door are on the")
    positions = [1, 2, 5, 8] if model.network.supports_batched_decoding else [5]
    batch = complete_prediction_batch(model, trace, positions, count=8)
    for position, predictions in zip(positions, batch, strict=True):
        prefix = [token.id for token in trace.tokens[: position + 1]]
        expected = [complete_by_full_passes(model, [*prefix, each.id]) for each in predictions]
        assert [each.completion for each in predictions] == expected


def test_batch_completes_words_of_different_lengths(transformer):
    trace = transformer.trace(TEXT)
    positions = range(len(trace.tokens))
    expected = [transformer.complete_predictions(TEXT, position=each) for each in positions]
    assert len({len(each.completion) for top in expected for each in top}) > 2
    assert complete_prediction_batch(transformer, trace, list(positions)) == expected


def test_completion_stops_at_the_length_limit(get_tiny_model):
    predictions = get_tiny_model("gru").complete_predictions(" ".join(["the"] * 95))
    assert [prediction.completion for prediction in predictions] == [""] * 5


@pytest.mark.parametrize("name", [*ARCHITECTURES, "wrapped"])
def test_word_probability_matches_the_difference_of_scores(get_tiny_model, name):
    model, text = get_tiny_model(name), "The keys to the old"
    before, after = model.score([text, f"{text} night"])
    score = model.score_word(text, "night")
    assert score.probability == pytest.approx(2 ** (before - after), rel=1e-3)
    first_id = model.tokenizer.encode([f"{text} night"])[0][len(model.trace(text).tokens)]
    ranking = model.trace(text).logits[-1].argsort(descending=True).tolist()
    assert score.rank == ranking.index(first_id) + 1


@pytest.mark.parametrize(("suffix", "word"), [("", " Swift"), (" ", "Swift"), (" ", " Swift ")])
def test_spaces_around_the_word_do_not_matter(transformer, suffix, word):
    expected, actual = (
        transformer.score_word(TEXT, "Swift"),
        transformer.score_word(TEXT + suffix, word),
    )
    assert (actual.pieces, actual.rank) == ([" Sw", "ift"], 1)
    assert actual.probability == pytest.approx(expected.probability, rel=1e-3)


def test_word_follows_a_character_of_several_tokens(transformer):
    before, after = transformer.score(["An 🦉🦉", "An 🦉🦉 is"])
    probability = transformer.score_word("An 🦉🦉", "is").probability
    assert probability == pytest.approx(2 ** (before - after), rel=1e-3)


@pytest.mark.parametrize("word", ["", " ", None, "zq" * 40])
def test_invalid_word_is_rejected(transformer, word):
    with pytest.raises(unrolled.InputError, match="`word` must be"):
        transformer.score_word(TEXT, word)
