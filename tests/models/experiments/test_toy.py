import pytest
import torch

from unrolled import InputError
from unrolled.models.architectures import ARCHITECTURES
from unrolled.models.experiments import Point, Toy
from unrolled.models.experiments.toy_summaries import format_pairs_summary


def get_final_values(chart):
    return {name: points[-1].y for name, points in chart.items()}


def test_recurrence_learns_parity_for_any_length_and_attention_does_not():
    result = Toy(task="parity", length=6, units=16, steps=200).run()
    accuracy = get_final_values(result.charts["longer"])
    assert max(accuracy["rnn"], accuracy["gru"], accuracy["lstm"]) > 0.95
    assert accuracy["transformer"] < 0.65
    assert f"{accuracy['transformer']:.0%}" in result.sentences["longer"]


def test_associative_recall_charts_accuracy_and_bytes_by_pair_count():
    result = Toy(task="associative", pairs=6, units=16, steps=150).run()
    accuracy, state_bytes = result.charts["pairs"], result.charts["bytes"]
    assert state_bytes.keys() == ARCHITECTURES.keys()
    assert [point.x for point in accuracy["lstm"]] == [1, 2, 4, 6]
    assert [point.y for point in state_bytes["lstm"]] == [2 * 16 * 4] * 4  # hidden and cell
    expected_cache = [2 * 2 * 16 * 4 * count for count in (1, 2, 4, 6)]  # layers, keys and values
    assert [point.y for point in state_bytes["transformer"]] == expected_cache
    final = get_final_values(accuracy)
    assert final["transformer"] > max(final["rnn"], final["chance"]) + 0.15
    assert final["mamba"] > final["chance"]
    assert f"{final['lstm']:.0%} with 128\xa0bytes" in result.sentences["pairs"]


@pytest.mark.parametrize("winner", ARCHITECTURES)
def test_the_pairs_summary_leads_with_whichever_network_wins(winner):
    chart = {
        name: [Point(8, 0.9 if name == winner else 0.4)] for name in [*ARCHITECTURES, "chance"]
    }
    summary = format_pairs_summary(chart, {name: [Point(8, 2000)] for name in ARCHITECTURES})
    subject = "Mamba" if winner == "mamba" else f"the {ARCHITECTURES[winner].title}"
    assert summary.startswith(f"At 8 pairs, {subject} got 90%")


def test_a_seed_reproduces_a_run_and_preserves_the_global_generator():
    state = torch.get_rng_state()
    first, same, other = (Toy(length=2, units=8, steps=25, seed=seed).run() for seed in (1, 1, 2))
    assert first == same != other
    assert torch.equal(state, torch.get_rng_state())


@pytest.mark.parametrize("settings", [{"task": "sort"}, {"units": 9}, {"pairs": 33}])
def test_invalid_settings_are_refused(settings):
    with pytest.raises(InputError, match=next(iter(settings))):
        Toy(**settings)
