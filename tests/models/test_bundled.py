"""The shipped models, through `import unrolled`."""

import json
import math
import shutil
import subprocess
import sys
from itertools import pairwise

import pytest
import torch
from hypothesis import example, given
from hypothesis import strategies as st
from torch.testing import assert_close

import unrolled
from tests.support.texts import EDGE_CASE_TEXTS, make_text_of_length
from unrolled.models.loading import resolve_model_directory

QUANTITIES = {
    "rnn": "hidden",
    "gru": "reset update candidate hidden memory",
    "lstm": "forget input candidate output cell hidden memory",
    "transformer": "query key value context hidden scores attention",
    "mamba": "decay write query key value context hidden mixing",
}
MODELS = {name: unrolled.load(name, device="cpu") for name in QUANTITIES}
every_model = pytest.mark.parametrize("model", MODELS.values(), ids=list(MODELS))
LSTM = MODELS["lstm"]


def assert_same(found, expected):
    assert found.tokens == expected.tokens
    for name in expected:
        # Rounding is relative to a quantity's size, and the residual stream reaches the hundreds.
        size = max(1.0, float(expected[name].abs().max()))
        assert_close(found[name], expected[name], atol=2e-5 * size, rtol=0, msg=name)
    assert_close(found.surprisal, expected.surprisal, atol=1e-4, rtol=0, equal_nan=True)
    assert_close(found.next_probabilities, expected.next_probabilities, atol=2e-5, rtol=0)


def test_the_five_are_matched():
    sizes = [model.parameter_count for model in MODELS.values()]
    assert 3.8e6 < min(sizes) <= max(sizes) < 1.05 * min(sizes)
    assert {model.max_tokens for model in MODELS.values()} == {512}
    assert {model.matched_set for model in MODELS.values()} == {LSTM.matched_set} != {None}
    assert len({model.tokenizer.backend.to_str() for model in MODELS.values()}) == 1


@every_model
def test_a_trace_has_its_named_quantities(model):
    trace = model.trace("Owls hunt mice")
    count = len(trace.tokens)
    layers = range(len(model.network.layers))
    assert set(trace) == {f"layer{n}.{q}" for n in layers for q in QUANTITIES[model.name].split()}
    for name, value in trace.items():
        assert value.shape[-2] == count
        assert value.isfinite().all()
        if name.endswith(("memory", "scores", "attention", "mixing")):
            assert value.shape[-1] == count
    assert (trace.tokens[0].text, trace.tokens[0].start, trace.tokens[0].end) == ("", 0, 0)
    with pytest.raises(KeyError, match=r"layer0\.hidden"):
        trace["layer9.hidden"]


@every_model
def test_state_t_predicts_token_t_plus_one(model):
    trace = model.trace("Owls hunt mice")
    chances = trace.logits.softmax(-1)
    assert trace.surprisal[0].isnan()
    for t, token in enumerate(trace.tokens[1:]):
        assert trace.surprisal[t + 1] == pytest.approx(-math.log2(chances[t, token.id]), abs=1e-4)
    assert trace.next_ids[:, 0].tolist() == chances.argmax(-1).tolist()


@every_model
def test_adding_a_word_leaves_earlier_steps_as_they_were(model):
    short, long = model.trace("Owls hunt"), model.trace("Owls hunt mice")
    for name, value in short.items():
        assert_close(long[name][tuple(map(slice, value.shape))], value, atol=2e-4, rtol=1e-4)


@every_model
@given(
    st.lists(st.tuples(st.integers(0, 60), st.sampled_from(["", "s", " the owl", "."])), max_size=3)
)
@example([(60, " the owl"), (0, "")])
def test_typing_gives_what_reading_afresh_does(model, keystrokes):
    text = "Owls hunt mice at night, and sleep by day"
    trace = first = model.trace(text)
    untouched = {name: value.clone() for name, value in first.items()}
    for kept, added in keystrokes:
        text = text[:kept] + added
        trace = model.trace(text, reuse=trace)
    assert_same(trace, model.trace(text))
    assert all(torch.equal(first[name], value) for name, value in untouched.items())


@every_model
def test_a_keystroke_at_the_limit_reuses_the_rest(model):
    whole = make_text_of_length(model, 512)
    trace = model.trace(whole, reuse=model.trace(make_text_of_length(model, 511)))
    assert trace.reused == 510
    assert_same(trace, model.trace(whole))


@every_model
def test_scores_are_summed_surprisal(model):
    texts = ["Owls hunt.", "", "The keys to the door are on the table.", "Go"]
    expected = [float(model.trace(text).surprisal[1:].sum()) for text in texts]
    assert model.score(texts) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("tokens", [513, 5000])
def test_a_long_text_is_refused_with_the_count_and_the_limit(tokens):
    with pytest.raises(unrolled.InputError, match=f"{tokens:,} tokens.* 512"):
        LSTM.trace(make_text_of_length(LSTM, tokens))


def check_spans(text):
    tokens = LSTM.tokenizer.tokens(text)[1:]
    assert all(token.text == text[token.start : token.end] != "" for token in tokens)
    assert all(a.start <= b.start <= a.end <= b.end for a, b in pairwise(tokens))
    assert not tokens or (tokens[0].start, tokens[-1].end) == (0, len(text))
    assert LSTM.tokenizer.start_id not in [token.id for token in tokens]


@pytest.mark.parametrize("text", EDGE_CASE_TEXTS)
def test_spans_cover_awkward_text(text):
    check_spans(text)


@given(st.text(max_size=30) | st.text("e\u0301 \n\r\t…🦉\u200b“ﬁ", max_size=12))
def test_spans_cover_any_text(text):
    check_spans(text)


@pytest.mark.parametrize(
    ("typed", "plain"),
    [("“It’s late,”\u00a0she said…", '"It\'s late," she said...'), ("cafe\u0301", "caf\u00e9")],
)
def test_pasted_text_reads_as_its_plain_twin(typed, plain):
    assert torch.equal(LSTM.trace(typed).logits, LSTM.trace(plain).logits)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: unrolled.load("lstn"), "bundled models are"),
        (lambda: unrolled.load("lstm", device="tpu"), "Unknown device"),
        (lambda: unrolled.load("lstm", device="cuda:42"), "no GPU"),
        (lambda: LSTM.trace("a\ud800"), "Character 2"),
        (lambda: LSTM.trace(None), "must be a string"),
        (lambda: LSTM.score("Owls"), "list of texts"),
        (lambda: LSTM.trace("a", reuse=MODELS["gru"].trace("a")), "model that made it"),
    ],
)
def test_misuse_gets_a_clear_message(call, message):
    with pytest.raises(unrolled.InputError, match=message):
        call()


@pytest.mark.parametrize("file", ["config.json", "weights.safetensors", "tokenizer.json"])
def test_a_damaged_directory_names_the_file(tmp_path, file):
    directory = shutil.copytree(resolve_model_directory("gru"), tmp_path / "mine")
    (directory / file).write_bytes((directory / file).read_bytes()[:40])
    with pytest.raises(unrolled.InputError, match=f"{file} is damaged"):
        unrolled.load(directory)


def test_a_newer_directory_asks_for_an_upgrade(tmp_path):
    (tmp_path / "config.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(unrolled.InputError, match="newer Unrolled"):
        unrolled.load(tmp_path)


def test_the_models_need_no_web_library():
    code = "import sys, unrolled; unrolled.load('lstm').trace('a'); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"fastapi", "starlette", "uvicorn", "transformers", "unrolled.app"} & set(loaded)
