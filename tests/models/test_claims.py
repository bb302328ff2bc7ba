"""What the tour says, checked against the shipped weights."""

import unrolled
from unrolled.models.datasets.name_recall import build_name_items
from unrolled.models.evaluation.cloze import compute_accuracy

LSTM, TRANSFORMER = (unrolled.load(name, device="cpu") for name in ("lstm", "transformer"))
TOUR_TEXT = "The old man walked to the door. Then he opened it"


def test_the_tours_top_units_have_the_strongest_forget_gates():
    layer = LSTM.labels.opening.layer
    ordered = LSTM.trace(TOUR_TEXT)[f"layer{layer}.forget"][:, LSTM.labels.order[layer]]
    assert ordered[:, :60].mean() > ordered[:, -60:].mean() + 0.2


def test_a_tokens_share_of_the_grus_state_never_grows():
    memory = unrolled.load("gru", device="cpu").trace(TOUR_TEXT)["layer0.memory"]
    assert ((memory[1:] - memory[:-1]).tril() <= 1e-6).all()


def test_the_transformer_finishes_in_four_steps():
    assert len(TRANSFORMER.network.layers) == 4


def test_mamba_recalls_a_near_name_better_than_a_far_one():
    mamba = unrolled.load("mamba", device="cpu")
    near, far = (
        compute_accuracy(mamba, build_name_items(mamba.tokenizer, distance)[:30])
        for distance in (25, 400)
    )
    assert near > far
