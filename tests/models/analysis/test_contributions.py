import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.testing import assert_close

import unrolled
from unrolled.models.analysis.contributions import compute_contribution_batch
from unrolled.models.architectures import ARCHITECTURES
from unrolled.models.architectures.base import LayerState
from unrolled.models.datasets.name_recall import build_name_items
from unrolled.models.datasets.pronouns import build_pronoun_items
from unrolled.models.evaluation.cloze import score_items

TEXT = "The keys to the old door are on the"
TOLERANCE = {"atol": 1e-4, "rtol": 1e-3}


@pytest.mark.parametrize("name", [*ARCHITECTURES, "wrapped", "gpt2", "hf:mamba"])
def test_position_ends_the_text_and_swapping_the_pair_negates(get_tiny_model, name):
    model = get_tiny_model(name)
    contributions = model.compute_contributions(TEXT, 5, 7)
    token_count = len(model.trace(TEXT).tokens)
    assert contributions.shape == (token_count,) and not contributions.requires_grad
    assert contributions[-1] == 0 and contributions[-2] != 0
    with torch.inference_mode():
        swapped = model.compute_contributions(TEXT + " table", 7, 5, position=token_count - 1)
    assert_close(swapped, -contributions, **TOLERANCE)
    assert model.compute_contributions("").tolist() == [0]


@pytest.mark.parametrize("name", [*ARCHITECTURES, "wrapped"])
@settings(max_examples=5)
@given(
    st.dictionaries(
        st.integers(1, 8),
        st.tuples(st.sampled_from([None, 5]), st.sampled_from([None, 7])),
        min_size=1,
    )
)
def test_batch_equals_one_position_at_a_time(get_tiny_model, name, pairs):
    model, positions = get_tiny_model(name), sorted(pairs)
    with torch.inference_mode():
        trace = model.trace(TEXT)
        batch = compute_contribution_batch(
            model, trace, positions, *zip(*map(pairs.get, positions), strict=True)
        )
    for position, contributions in zip(positions, batch, strict=True):
        expected = model.compute_contributions(TEXT, *pairs[position], position=position)
        assert_close(contributions, expected, **TOLERANCE)


@pytest.mark.parametrize(
    ("name", "scaled"),
    [("gru", ["hidden"]), ("transformer", ["value"]), ("mamba", ["matrix", "convolution"])],
)
def test_sum_equals_the_finite_difference_of_scaling_the_state(get_tiny_model, name, scaled):
    model = get_tiny_model(name)
    trace = model.trace(TEXT)
    position = len(trace.tokens) - 1

    def compute_margin(factor):
        state = [
            LayerState(position, {k: x * factor if k in scaled else x for k, x in tensors.items()})
            for _, tensors in trace.get_state(position)
        ]
        layers, _ = model.network.compute_activations(torch.tensor([[trace.tokens[-1].id]]), state)
        logits = model.network.predict(layers[-1]["hidden"])[0, 0]
        return float(logits[5] - logits[7])

    slope = (compute_margin(1.005) - compute_margin(0.995)) / 0.01
    assert float(model.compute_contributions(TEXT, 5, 7).sum()) == pytest.approx(slope, rel=0.03)


def test_lstm_term_equals_the_finite_difference_of_scaling_one_write(get_tiny_model):
    """With the forget gates clamped to 1, the cell is the plain sum of what each token wrote."""
    model = get_tiny_model("lstm")
    trace = model.trace(TEXT, edits=[{"kind": "hold", "gate": "forget", "value": 1}])
    position = len(trace.tokens) - 1

    def compute_margin(epsilon):
        state = []
        for layer in trace.layers:
            written = (layer["input"] * layer["candidate"])[:, 2]
            cell = layer["cell"][:, -2] + epsilon * written
            hidden = layer["output"][:, -2] * cell.tanh()
            state.append(LayerState(position, {"hidden": hidden, "cell": cell}))
        ids = torch.tensor([[trace.tokens[-1].id]])
        layers, _ = model.network.compute_activations(ids, state, trace.edits)
        logits = model.network.predict(layers[-1]["hidden"])[0, 0]
        return float(logits[5] - logits[7])

    slope = (compute_margin(0.01) - compute_margin(-0.01)) / 0.02
    contributions = model.compute_contributions(TEXT, 5, 7, edits=trace.edits)
    assert float(contributions[2]) == pytest.approx(slope, rel=0.03)


@pytest.mark.parametrize("name", [*ARCHITECTURES, "gpt2"])
def test_tokens_that_an_edit_cuts_off_contribute_nothing(get_tiny_model, name):
    model = get_tiny_model(name)
    wipe, hide = {"kind": "wipe", "position": 4}, {"kind": "hide", "start": 0, "end": 4}
    edit = wipe if "wipe" in model.edit_kinds else hide
    contributions = model.compute_contributions(TEXT, edits=[edit])
    assert not contributions[:4].any() and contributions[4:-1].all()


@pytest.mark.parametrize(
    ("name", "build_items"), [("lstm", build_pronoun_items), ("transformer", build_name_items)]
)
def test_deciding_word_ranks_first(name, build_items):
    model = unrolled.load(name, "cpu")
    items, hits = build_items(model.tokenizer, 15, "development")[:12], []
    for item, score in zip(items, score_items(model, items), strict=True):
        if score.is_correct:
            index = model.compute_contributions(item.prompt, item.answer, item.rival).argmax()
            token = model.tokenizer.tokens(item.prompt)[index]
            hits.append(token.start < item.evidence_end and token.end > item.evidence_start)
    assert len(hits) >= 8 and sum(hits) >= 0.8 * len(hits)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": " the", "versus": " the"}, "the same"),
        ({"target": " the key", "versus": " the door"}, "both begin with the token ' the'"),
        ({"target": 10**6}, "`target` must be"),
        ({"target": 1.5}, "must be a string"),
        ({"position": 99}, "`position` must be"),
    ],
)
def test_invalid_arguments_are_rejected(get_tiny_model, options, message):
    with pytest.raises(unrolled.InputError, match=message):
        get_tiny_model("lstm").compute_contributions(TEXT, **options)
