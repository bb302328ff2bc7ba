"""Every registered architecture computes the same values by every route."""

from itertools import pairwise

import pytest
import torch
from torch.testing import assert_close

from tests.support.decoding import create_kv_cache, extend_sequence, load_sequence
from unrolled.models.architectures import ARCHITECTURES
from unrolled.models.architectures.base import select_muon_parameters
from unrolled.models.architectures.cache import ActivationCache
from unrolled.models.architectures.validation import validate_edits
from unrolled.models.inference.batching import decode_batch
from unrolled.models.inference.model import InferenceModel
from unrolled.models.text.tokenizer import Token

TOLERANCE = {"atol": 5e-5, "rtol": 1e-4}
TOKEN_COUNT = 70  # more than one of Mamba's chunks
IDS = torch.randint(50, (2, TOKEN_COUNT), generator=torch.Generator().manual_seed(1))
SAMPLE_EDITS = {
    "hold": {"value": 0.25, "start": 3, "end": 9},
    "silence": {"layer": 0, "unit": 2, "start": 4, "end": 66},
    "wipe": {"position": 7},
    "mute": {"layer": 0, "head": 1, "start": 5},
    "hide": {"start": 1, "end": 4},
    "window": {"tokens": 3},
    "remove_positions": {},
}


@pytest.fixture(params=ARCHITECTURES)
def network(request, build_tiny_network):
    return build_tiny_network(request.param)


def compute_in_chunks(network, boundaries, edits=(), state_only=False):
    chunks, state = [], None
    for start, end in pairwise([0, *boundaries, TOKEN_COUNT]):
        chunk, state = network.compute_activations(IDS[:, start:end], state, edits, state_only)
        chunks.append(chunk)
    return [dict(ActivationCache(*parts)) for parts in zip(*chunks, strict=True)], state


def slice_tokens(layers, end, row=slice(None)):
    return [{name: x[row][..., :end, :] for name, x in layer.items()} for layer in layers]


def assert_states_close(actual, expected):
    assert [layer.position for layer in actual] == [layer.position for layer in expected]
    assert_close(
        [dict(x.tensors) for x in actual], [dict(x.tensors) for x in expected], **TOLERANCE
    )


def test_fast_path_matches_reference_loop(network):
    layers, _ = network.compute_activations(IDS)
    x = network.embed(IDS[1])
    for layer, activations in zip(network.layers, layers, strict=True):
        steps = list(layer.iterate_reference(x))
        expected = {name: torch.stack([s[name] for s in steps], -2) for name in layer.quantities}
        assert_close({name: activations[name][1] for name in expected}, expected, **TOLERANCE)
        x = expected["hidden"]
    assert_close(network(IDS)[1], network.predict(x), **TOLERANCE)


def test_activations_and_state_match_their_specs(network):
    layers, state = network.compute_activations(IDS)
    for layer, activations, layer_state in zip(network.layers, layers, state, strict=True):
        sizes = {"token": TOKEN_COUNT, "source": TOKEN_COUNT}
        sizes |= {"unit": layer.units, "head": layer.heads}
        for spec in layer.specs:
            name, (low, high) = spec.name, spec.range
            values = layer.compute_map(name, activations) if spec.is_map else activations[name]
            for axis, size in zip(spec.axes, values.shape[1:], strict=True):
                assert size == sizes.get(axis, size), name
            assert (low is None or values.min() >= low) and (high is None or values.max() <= high)
            assert spec.role != "weights" or not values.triu(1).any()
        assert list(layer_state.tensors) == [spec.name for spec in layer.states]
    byte_count = sum(x[0].nbytes for layer in state for x in layer.tensors.values())
    assert network.cost.count_state_bytes(TOKEN_COUNT) == byte_count


@pytest.mark.parametrize("output_count", [1, 4, TOKEN_COUNT])
def test_tail_equals_the_last_outputs_of_one_pass(network, output_count):
    expected, expected_state = network.compute_activations(IDS)
    _, state = network.advance_tail(IDS[:, :5], None, (), 1)
    hidden, state = network.advance_tail(IDS[:, 5:], state, (), output_count)
    assert_close(hidden, expected[-1]["hidden"][:, 5:][:, -output_count:], **TOLERANCE)
    assert_states_close(state, expected_state)


@pytest.mark.parametrize("state_only", [False, True])
def test_incremental_decoding_matches_one_pass(network, state_only):
    expected, expected_state = network.compute_activations(IDS)
    layers, state = compute_in_chunks(network, [1, 2, 5, 30, 31], state_only=state_only)
    for actual, whole in zip(layers, expected, strict=True):
        assert_close(actual, {name: whole[name] for name in actual}, **TOLERANCE)
    assert_states_close(state, expected_state)


@pytest.mark.parametrize("end", [1, 2, 9, TOKEN_COUNT])
def test_state_is_restored_from_its_declared_sources(network, end):
    layers, _ = network.compute_activations(IDS)
    sources = [
        {name: activations[name] for name in layer.state_sources}
        for layer, activations in zip(network.layers, slice_tokens(layers, end), strict=True)
    ]
    _, expected = network.compute_activations(IDS[:, :end])
    _, checkpoint = network.compute_activations(IDS[:, : (end + 1) // 2])
    assert_states_close(network.restore_state(sources), expected)
    assert_states_close(network.restore_state(sources, checkpoint), expected)


def test_one_state_broadcasts_to_a_batch(network):
    _, state = network.compute_activations(IDS[:1, :6])
    layers, _ = network.compute_activations(IDS[:, 6:12], state)
    expected = network(torch.cat([IDS[:1, :6].expand(2, -1), IDS[:, 6:12]], dim=1))[:, 6:]
    assert_close(network.predict(layers[-1]["hidden"]), expected, **TOLERANCE)


def test_batched_decoding_matches_one_pass(network):
    expected, _ = network.compute_activations(IDS)
    model = InferenceModel("tiny", "Tiny", network, tokenizer=None, max_tokens=TOKEN_COUNT)
    kv_cache, extensions = create_kv_cache(model), []
    spans = [(0, 2, 3), (1, 40, 46), (0, 9, 11)]  # row, start, end
    for row, start, end in spans:
        trace = model.trace_tokens([Token(id, "", 0, 0) for id in IDS[row, :start].tolist()])
        sequence = load_sequence(trace, kv_cache)
        extensions.append(extend_sequence(sequence, start, IDS[row, start:end].tolist()))
    batch = decode_batch(extensions)
    for (row, start, end), rows in zip(spans, batch.row_indices, strict=True):
        for name, (index, quantity) in network.names.items():
            if not network.get_spec(name).is_map:
                values = expected[index][quantity][row, ..., start:end, :]
                assert_close(batch.get_rows(name)[..., rows, :], values, **TOLERANCE)


def test_map_rows_and_heads_match_the_whole_map(network):
    layer = network.layers[0]
    activations, _ = layer.compute_activations(network.embed(IDS))
    for name in layer.maps:
        whole = layer.compute_map(name, activations)
        assert_close(layer.compute_map(name, activations, 37), whole[..., 37:, :], **TOLERANCE)
        if layer.get_spec(name).is_per_head:
            rows = layer.compute_map(name, activations, 5, head=1)
            assert_close(rows, whole[:, 1, 5:], **TOLERANCE)


def test_each_intervention_takes_effect_equally_by_every_route(network):
    layer, unedited = network.layers[0], network(IDS)
    for kind in layer.edit_kinds:
        gate = {"gate": layer.gate_names[0]} if kind == "hold" else {}
        edits = validate_edits([{"kind": kind, **SAMPLE_EDITS[kind], **gate}], network, 70, 512)
        expected, _ = network.compute_activations(IDS, edits=edits)
        assert not torch.allclose(network.predict(expected[-1]["hidden"]), unedited, atol=1e-3)
        assert_close(compute_in_chunks(network, [4, 7, 8, 20], edits)[0], expected, **TOLERANCE)
        state = network.restore_state(slice_tokens(expected, 8))
        resumed, _ = network.compute_activations(IDS[:, 8:], state, edits)
        assert_close(resumed[-1]["hidden"], expected[-1]["hidden"][:, 8:], **TOLERANCE)


def test_every_parameter_receives_a_gradient(network):
    network.requires_grad_(True)
    network(IDS).square().mean().backward()
    assert all(p.grad.isfinite().all() and p.grad.any() for p in network.parameters())


def test_muon_gets_exactly_the_matrices_that_multiply_activations(network):
    selected = select_muon_parameters(network)
    assert all(weight is not network.embedding.weight for weight in selected)
    kernels = [p for p in network.parameters() if p.dim() == 3]
    counted = [*selected, *kernels, network.embedding.weight]
    assert sum(weight.numel() for weight in counted) == network.count_matrix_weights()


@pytest.mark.parametrize(("preset", "vocabulary"), [("full", 8192), ("cpu", 8192), ("quick", 1024)])
def test_presets_are_within_five_percent_in_size(preset, vocabulary):
    with torch.device("meta"):
        counts = [
            architecture.build(vocabulary, **architecture.presets[preset].sizes).count_parameters()
            for architecture in ARCHITECTURES.values()
        ]
    assert max(counts) <= 1.05 * min(counts)
