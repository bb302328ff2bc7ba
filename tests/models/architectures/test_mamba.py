"""Mamba's step-by-step, chunked and matrix forms, against each other and against transformers."""

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.testing import assert_close

import unrolled
from unrolled.models.architectures import ARCHITECTURES
from unrolled.models.architectures.mamba import MambaLayer
from unrolled.models.text.tokenizer import Token
from unrolled.models.training.optimizer import Optimizer, Rates

TOLERANCE = {"atol": 1e-4, "rtol": 1e-4}
TEXT = "The keys to the old door are on the table."


def build_layer(seed=0, **options):
    torch.manual_seed(seed)
    layer = MambaLayer(16, heads=4, inner=32, state_size=6, **options).requires_grad_(False)
    for weight in layer.out_proj.weight, layer.D, layer.dt_bias:
        weight.normal_(std=0.5)
    return layer


@settings(max_examples=10)
@given(st.integers(1, 140), st.sampled_from([1, 2]), st.sampled_from([2, 4]), st.integers(0, 99))
def test_three_forms_agree(token_count, groups, kernel_size, seed):
    layer = build_layer(seed, groups=groups, kernel_size=kernel_size)
    x = torch.randn(1, token_count, 16)
    chunked, _ = layer.compute_activations(x)
    stepped = torch.stack([step["context"] for step in layer.iterate_reference(x[0])], dim=1)
    assert_close(chunked["context"][0], stepped, **TOLERANCE)
    mixing = layer.compute_map("mixing", chunked)
    assert_close((mixing @ chunked["value"])[0], stepped, **TOLERANCE)
    assert_close(layer.compute_map("mixing", chunked, head=3), mixing[:, 3], **TOLERANCE)


@torch.no_grad()
def test_matches_the_transformers_mixer():
    modeling = pytest.importorskip("transformers.models.mamba2.modeling_mamba2")
    layer = build_layer()
    sizes = {"hidden_size": 16, "num_heads": 4, "head_dim": 8, "state_size": 6, "n_groups": 1}
    config = modeling.Mamba2Config(**sizes, layer_norm_epsilon=1e-6, chunk_size=16)
    mixer = modeling.Mamba2Mixer(config, layer_idx=0).eval()
    weights = layer.state_dict()
    weights["norm.weight"] = weights.pop("output_norm.weight")
    mixer.load_state_dict(weights)
    x = torch.randn(2, 90, 16)
    assert_close(layer(x), x + mixer(layer.norm(x)), **TOLERANCE)


def test_training_reads_no_value_back_from_the_device():
    """Meta tensors have no values, so any synchronization raises."""
    network = ARCHITECTURES["mamba"].build(50, **ARCHITECTURES["mamba"].get_small_sizes(16))
    network.to("meta")(torch.zeros(2, 70, dtype=torch.long, device="meta")).sum().backward()
    assert network.layers[0].A_log.grad.shape == (2,)


def test_trace_takes_at_most_twice_the_memory_of_a_transformer(get_tiny_model):
    tokens, byte_counts = [Token(index % 50, "a", index, index + 1) for index in range(512)], {}
    for name in "mamba", "transformer":
        network = ARCHITECTURES[name].build(300, **ARCHITECTURES[name].sizes)
        model = unrolled.LanguageModel(name, name, network, get_tiny_model(name).tokenizer, 512)
        trace = model.trace_tokens(tokens[:-1])
        byte_counts[name] = model.trace_tokens(tokens, reuse=trace).byte_count
    assert byte_counts["mamba"] <= 2 * byte_counts["transformer"]


def test_typing_and_deleting_across_checkpoints_matches_whole_runs(get_tiny_model):
    model = get_tiny_model("mamba")
    tokens, trace = model.tokenizer.tokens(TEXT * 6)[:96], None
    for length in 60, 61, 59, 95, 96, 80, 55, 20:
        trace = model.trace_tokens(tokens[:length], reuse=trace)
        assert_close(trace.logits, model.trace_tokens(tokens[:length]).logits, **TOLERANCE)
        assert length not in (61, 96) or trace.checkpoint


@pytest.mark.parametrize("position", [0, 4, 6])
def test_head_state_explains_the_context(get_tiny_model, position):
    model, edits = get_tiny_model("mamba"), [{"kind": "wipe", "position": 4}]
    trace = model.trace(TEXT, edits=edits)
    step = model.compute_head_state(TEXT, layer=1, head=1, position=position, edits=edits)
    assert_close(step["state"], trace.get_state(position + 1)[1].tensors["matrix"][0, 1])
    skip = model.network.layers[1].D[1] * trace["layer1.value"][1, position]
    assert_close(step["readout"] + skip, trace["layer1.context"][1, position], **TOLERANCE)
    assert step["decayed"].any() == (position == 6)


def test_a_gate_is_held_for_one_head(get_tiny_model):
    model, edit = get_tiny_model("mamba"), {"kind": "hold", "gate": "decay", "value": 0}
    trace = model.trace(TEXT, edits=[edit | {"head": 1}])
    assert not trace["layer0.decay"][:, 1].any() and trace["layer0.decay"][:, 0].all()
    assert not trace["layer0.mixing"][1].tril(-1).any()
    with pytest.raises(unrolled.InputError, match="one value per head, so omit `unit`"):
        model.trace(TEXT, edits=[edit | {"unit": 1}])


def test_weight_decay_leaves_the_decay_rates_unchanged():
    network = ARCHITECTURES["mamba"].build(
        vocabulary=8, width=8, layers=1, heads=2, inner=8, state_size=2
    )
    layer, optimizer = network.layers[0], Optimizer(network, Rates(adam=0.1, adam_decay=1))
    rates = layer.A_log.detach().clone()
    optimizer.step([torch.zeros_like(x) for x in optimizer.parameters], torch.tensor(1.0))
    assert torch.equal(layer.A_log, rates)
    assert layer.norm.weight.tolist() == pytest.approx([0.9] * 8)


@pytest.mark.parametrize("preset", ["cpu", "quick"])
def test_initialized_network_copies_a_repeated_span_before_training(preset):
    torch.manual_seed(0)
    architecture = ARCHITECTURES["mamba"]
    network = architecture.build(vocabulary=1000, **architecture.presets[preset].sizes)
    architecture.initialize_for_text(network)
    spans = torch.randperm(1000)[:96].view(8, 12)
    predicted = network(spans.repeat(1, 2))[:, 12:-1].argmax(dim=-1)
    assert (predicted == spans[:, 1:]).float().mean() > 0.2  # chance is 0.001
