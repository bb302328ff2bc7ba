"""Follows each stop's instruction and checks its answer against the screen, live and published."""

import io
import json
import re
import zipfile
from urllib.request import Request, urlopen

import pytest
from playwright.sync_api import expect

from tests.support.page_helpers import get_accessibility_violations
from tests.support.tour_player import STOPS, TOUR_PATH, TourStop

GATED_MODELS = ["GRU", "LSTM"]
WATCH_PATTERN = r"“she” ([\d.]+)%.*boy: ([\d.]+)%"
CHECKS = {}  # by the stop's title

# Each term, and the stop that must be the first to use it.
DEFINING_STOPS = {
    "Guess the next word": ["language model", "token"],
    "One state": ["RNN", "state", "vector", "unit", "recurrence", "layer"],
    "Learning runs backwards": ["loss", "gradient", "backpropagation"],
    "Vanish or explode": ["weights"],
    "Gates": ["LSTM", "cell", "gate", "candidate"],
    "Erase it": ["ablation"],
    "More than one story": ["GRU"],
    "One vector for everything": ["encoder", "decoder"],
    "Keep every state": ["attention"],
    "Part 3: attention looks it up": ["Transformer"],
    "Query, key and value": ["query", "key", "softmax", "head"],
    "The whole Transformer": ["embedding", "residual stream", "MLP", "norm"],
    "From scores to a word": ["logit", "temperature"],
    "Word order": ["rotary"],
    "The price of keeping everything": ["KV cache"],
    "What was lost": ["parity"],
    "Recurrence returns": ["Mamba", "linear attention"],
    "Hybrids keep some of each": ["hybrid"],
}


def check_stop(title):
    return lambda function: CHECKS.setdefault(title, function)


@pytest.fixture(scope="module")
def published_directory(server, tmp_path_factory):
    body = json.dumps({"lesson": json.loads(TOUR_PATH.read_bytes())}).encode()
    request = Request(f"{server.url}api/export/lesson", body, {"Content-Type": "application/json"})
    directory = tmp_path_factory.mktemp("tour")
    with urlopen(request) as response, zipfile.ZipFile(io.BytesIO(response.read())) as archive:
        archive.extractall(directory)
    return directory


@pytest.fixture(params=["live", "published"])
def tour_url(request):
    if request.param == "live":
        return f"{request.getfixturevalue('server').url}tour"
    return (request.getfixturevalue("published_directory") / "index.html").as_uri()


def move_gap_slider(stop, *keys):
    for key in keys:
        stop.frame.locator("#gap").press(key)
    stop.wait_until_rendered()
    return stop.frame.locator("label:has(#gap) .count").text_content()


def read_she_ratio(stop, side):
    after_girl, after_boy = stop.read_summary(side, "watch", WATCH_PATTERN).groups()
    return float(after_girl) / float(after_boy)


def read_unit_values(stop, quantity):
    """The selected unit's value at each token of the story, from the start token on."""
    expect(stop.get_figure("left", "unit").locator("[data-choose=show]")).to_have_value(quantity)
    stop.read_summary("left", "unit", "Unit 332")
    stop.get_figure("left", "unit").locator("canvas").focus()
    stop.read_tooltips("left", "unit", "ArrowLeft", 20)
    return [None, *(tip.values[0] for tip in stop.read_tooltips("left", "unit", "ArrowRight", 17))]


@check_stop("Guess the next word")
def check_pronoun_follows_noun(stop):
    for side in "left", "right":
        expect(stop.get_top_prediction(side)).to_have_text("she")
        stop.read_summary(side, "contributions", "from “girl”")
    stop.press_phrase("change the girl to a boy")
    for side in "left", "right":
        expect(stop.get_top_prediction(side)).to_have_text("he")
    stop.assert_answer_has("“He”, on both sides")


@check_stop("One state")
def check_chain_carries_one_state(stop):
    stop.play_to_end()
    stop.read_summary("left", "chain", "carrying one state: 7 hand-overs")
    expect(stop.frame.locator("[data-pane=left] [data-choose=layer] option")).to_have_count(2)
    stop.assert_answer_has("One.")


@check_stop("Part 1: a plain RNN forgets")
def check_rnn_forgets(stop):
    near = stop.read_summary("left", "watch", WATCH_PATTERN).groups()
    assert move_gap_slider(stop, *["ArrowRight"] * 5) == "26"
    far = stop.read_summary("left", "watch", WATCH_PATTERN).groups()
    stop.assert_answer_has(
        "none: {}% against {}%".format(*far), "was {}% against {}%".format(*near)
    )


@check_stop("Learning runs backwards")
def check_rnn_gradient_shrinks(stop):
    stop.press_button("Learn: backward")
    match = stop.read_summary("left", "gradient", r"“Once”, 16 (?:tokens )?back, gets <?([\d.]+)%")
    assert float(match[1]) < 50
    stop.assert_answer_has("At the last")


@check_stop("Vanish or explode")
def check_scale_decides_gradient(stop):
    for phrase, scale, minimum, maximum in [
        ("small weights", "0.5", 0, 1e-6),
        ("large weights", "4", 1e3, 1e99),
    ]:
        stop.press_phrase(phrase)
        expect(stop.frame.locator("[name=scale]")).to_have_value(scale)
        norms = stop.read_chart("sandbox")["RNN"]
        assert minimum <= norms[-1] / norms[0] < maximum
    stop.assert_answer_has("small weights it plunges", "large ones it soars")


@check_stop("Gates")
def check_cell_update_equation(stop):
    old_cell, new_cell = stop.read_summary("left", "cell", r"from ([\d.]+) to ([\d.]+)").groups()
    values = stop.get_figure("left", "cell").locator("[data-value]:visible")
    texts = dict(values.evaluate_all("(all) => all.map((e) => [e.dataset.value, e.textContent])"))
    forget, input_gate, candidate = (
        float(texts[name]) for name in ("forget", "input", "candidate")
    )
    assert forget * float(old_cell) + input_gate * candidate == pytest.approx(
        float(new_cell), abs=0.02
    )
    stop.assert_answer_has("The old cell, exactly")


@check_stop("Part 2: gates remember longer")
def check_lstm_forgets_later(stop):
    assert move_gap_slider(stop) == "26"
    assert read_she_ratio(stop, "left") < 1.3 and read_she_ratio(stop, "right") > 4
    move_gap_slider(stop, "End")
    assert read_she_ratio(stop, "right") < 1.6
    stop.assert_answer_has("No.")


@check_stop("Find the girl")
def check_unit_jumps_at_noun(stop):
    stop.press_phrase("the “she or he” unit")
    values = read_unit_values(stop, "cell")
    stop.read_summary("left", "unit", "highest.* after “girl”")
    stop.assert_answer_has(f"“girl”: from {values[5]:.2f} to {values[6]:.2f}")


@check_stop("The gate holds")
def check_gates_hold_value(stop):
    stop.press_phrase("its input gate")
    at_noun, *later = read_unit_values(stop, "input")[6:]
    assert at_noun > 0.8 and max(later) < 0.15
    stop.press_phrase("its forget gate")
    assert min(read_unit_values(stop, "forget")[7:]) > 0.9
    stop.assert_answer_has("nearly shut", "above 0.9")


@check_stop("Erase it")
def check_ablation_flips_pronoun(stop):
    before = stop.read_summary("left", "watch", r"“she” (\d+)%")[1]
    stop.press_phrase("Erase just this one")
    expect(stop.get_figure("left", "predictions").locator(".unedited")).to_be_visible()
    after = stop.read_summary("left", "watch", r"“she” (\d\.\d)%, rank (\d+)")
    words = stop.get_figure("left", "predictions").locator(".edited .piece").all_text_contents()
    assert words.index("he") + 1 < int(after[2])
    stop.assert_answer_has("“He”", f"from {before}% to {float(after[1]):.0f}%")


@check_stop("More than one story")
def check_rnn_falls_first(stop):
    stop.press_button("Run")
    lines = stop.read_chart("pronoun")
    accurate_counts = {name: sum(y > 0.75 for y in line) for name, line in lines.items()}
    assert accurate_counts.pop("RNN") + 2 <= min(accurate_counts[name] for name in GATED_MODELS)
    assert all(line[-1] < 0.75 for line in lines.values())
    stop.assert_answer_has("The plain RNN", "every model here fades")


@check_stop("One vector for everything")
def check_bottleneck_loses_cat(stop):
    french = stop.frame.locator("[data-pane=left] .french")
    expect(french).to_contain_text("Tom")
    expect(french).not_to_contain_text("chat noir")
    stop.press_phrase("the first sentence alone")
    expect(french).to_contain_text("chat noir")
    stop.assert_answer_has("Only when that sentence is alone")


@check_stop("Keep every state")
def check_alignment_crosses(stop):
    expect(stop.frame.locator("[data-pane=middle] .french")).to_contain_text("maison blanche")
    summaries = []
    while stop.frame.locator("#step").input_value() != "0" and len(summaries) < 8:
        stop.press_button("Step back")
        summaries.append(stop.read_summary("middle", "bridge")[0])
    for french, english in [("maison", "house"), ("blanche", "white")]:
        assert any(f"“{french}”" in text and f"“{english}”" in text for text in summaries), (
            summaries
        )
    stop.assert_answer_has("“House” first")


@check_stop("Part 3: attention looks it up")
def check_only_attention_recalls_far_name(stop):
    for side in "left", "right":
        stop.read_summary(side, "watch", r"“Fox” .*, rank 1$")
    move_gap_slider(stop, "End")
    stop.read_summary("right", "watch", r"“Fox” .*, rank 1$")
    assert float(stop.read_summary("left", "watch", r"“Fox” <?([\d.]+)%")[1]) < 20
    stop.assert_answer_has("The Transformer.")


@check_stop("Query, key and value")
def check_head_finds_name_at_any_gap(stop):
    stop.read_summary("right", "head", "best matches the key of “Fox”$")
    stop.press_phrase("put more words in between")
    expect(stop.frame.locator("[data-pane=right]")).to_have_attribute(
        "data-text", re.compile("wind")
    )
    stop.read_summary("right", "head", "best matches the key of “Fox”$")
    stop.assert_answer_has("“Fox”, both times")


@check_stop("All at once")
def check_layer_and_step_counts(stop):
    stop.play_to_end()
    stop.read_summary("right", "stack", "in 4 layers")
    stop.read_summary("left", "chain", "14 hand-overs")
    stop.assert_answer_has("Four layers", "14 here")


@check_stop("No waiting")
def check_recurrence_stops_scaling(stop):
    summary = stop.frame.locator("[data-experiment=waiting] .readout")
    for workers, recurrence_ticks, attention_ticks in [
        ("2", 19, 18),
        ("4", 14, 9),
        ("8", 14, 5),
        ("All", 14, 3),
    ]:
        stop.frame.locator("[data-experiment=waiting] label").get_by_text(
            workers, exact=True
        ).last.click()
        expect(summary).to_contain_text(
            re.compile(
                f"recurrence takes {recurrence_ticks} ticks and attention takes {attention_ticks}"
            )
        )
    stop.assert_answer_has("down to 3 ticks", "from 19 to 14")


@check_stop("A short way back")
def check_gradient_reaches_name(stop):
    stop.press_button("Learn: backward")
    stop.read_summary("right", "gradient", r"^“Fox”, \d+ tokens back")
    stop.assert_answer_has("“Fox”")


@check_stop("The whole Transformer")
def check_only_heads_name_other_tokens(stop):
    for phrase, view in [
        ("its embedding", "embedding"),
        ("the residual stream", "residual"),
        ("its heads", "head"),
        ("an MLP", "mlp"),
        ("a norm", "norm"),
    ]:
        stop.press_phrase(phrase)
        summary = stop.read_summary("right", view)[0]
        assert "live model" not in summary
        assert ("“Fox”" in summary) == (view == "head")
    stop.assert_answer_has("Only the heads")


@check_stop("From scores to a word")
def check_temperature_sharpens_and_flattens(stop):
    slider = stop.get_figure("right", "softmax").get_by_role("slider")
    slider.press("Home")
    assert float(stop.read_summary("right", "softmax", r"0\.1, “she” gets >?([\d.]+)%")[1]) > 99
    slider.press("End")
    assert float(stop.read_summary("right", "softmax", r"3, “she” gets <?([\d.]+)%")[1]) < 3
    stop.assert_answer_has("nearly everything when cold", "very little when hot")


@check_stop("Word order")
def check_recall_needs_positions(stop):
    stop.read_summary("right", "shuffle", "“Fox” goes from")
    stop.press_phrase("remove the positions")
    assert (
        stop.read_summary("right", "shuffle", r"(.+) goes from.*\. Layer 0 notices nothing")[1]
        != "Shuffled, “Fox”"
    )
    stop.assert_answer_has("No.", "can’t see a shuffle")


@check_stop("The price of keeping everything")
def check_cache_outgrows_state(stop):
    stop.play_to_end()
    state, cache = (
        stop.read_summary(side, "cost", r"([\d.]+) kB after 15")[1] for side in ("left", "right")
    )
    stop.assert_answer_has(
        f"{float(cache) / float(state):.0f} times: {cache} kB against {state} kB"
    )


@check_stop("What was lost")
def check_only_recurrence_learns_parity(stop):
    stop.press_button("Run")
    lines = stop.read_chart("learning")
    assert min(lines[name][-1] for name in ["RNN", *GATED_MODELS]) > 0.95
    assert lines["Transformer"][-1] < 0.6
    stop.assert_answer_has("The RNN, GRU and LSTM", "no better than guessing")


@check_stop("Recurrence returns")
def check_mamba_state_is_constant(stop):
    stop.press_button("Run")
    lines = stop.read_chart("generating-memory")
    assert "Mamba" in lines
    assert [name for name, line in lines.items() if len(set(line)) > 1] == ["Transformer"]
    stop.assert_answer_has("No.", "Only the Transformer’s grows")


@check_stop("Chain or map")
def check_both_forms_agree(stop):
    stop.read_summary("left", "state", "keeps .* of its state")
    stop.press_phrase("unfold the chain")
    stop.read_summary("left", "state", "“Fox” weighs most. Chain and map agree to [3-6] decimal")
    stop.assert_answer_has("“Fox”", "stays the same")


@check_stop("Hybrids keep some of each")
def check_lookup_accuracy_and_cost(stop):
    stop.press_button("Run")
    accuracy, byte_counts = stop.read_chart("pairs"), stop.read_chart("bytes")
    assert {name for name, line in accuracy.items() if line[-1] > 0.8} == {"Transformer", "Mamba"}
    assert byte_counts["Transformer"] == sorted(set(byte_counts["Transformer"]))
    assert len(set(byte_counts["Mamba"])) == 1
    assert (
        min(byte_counts[name][-1] for name in ("Transformer", "Mamba"))
        > 10 * byte_counts["LSTM"][-1]
    )
    stop.assert_answer_has("The Transformer and Mamba")


@check_stop("Summary")
def check_own_text_is_read(stop):
    text_box = stop.frame.locator("#text")
    if not text_box.is_editable():
        assert "live model" in text_box.get_attribute("title")
        return
    text_box.press("ControlOrMeta+a")
    stop.page.keyboard.type("Once there was a little girl. Then")
    stop.wait_until_rendered()
    stop.read_summary("left", "contributions", "from “girl”")


@pytest.mark.parametrize("title", [stop["title"] for stop in STOPS])
def test_answer_matches_the_screen(title, page, tour_url):
    stop = TourStop(page, tour_url, title)
    expect(stop.frame.locator("#note")).to_be_hidden()
    CHECKS[title](stop)
    for phrase in page.locator("#stop-text button").all_text_contents():
        stop.press_phrase(phrase)


@pytest.mark.parametrize(
    ("term", "title"), [(term, title) for title, terms in DEFINING_STOPS.items() for term in terms]
)
def test_term_is_first_used_in_the_note_that_defines_it(term, title):
    pattern = re.compile(rf"\b{term}s?\b", re.IGNORECASE)
    fields = "title", "text", "question", "answer"
    first_stop = next(stop for stop in STOPS if any(pattern.search(stop[key]) for key in fields))
    assert first_stop["title"] == title and pattern.search(first_stop["text"])


def test_tour_fills_a_full_hd_screen_and_is_accessible(new_page, server):
    page = new_page(viewport={"width": 1920, "height": 1080})
    stop = TourStop(page, f"{server.url}tour", STOPS[0]["title"])
    right, bottom = page.locator("iframe").evaluate(
        "(frame) => ['right', 'bottom'].map((edge) => frame.getBoundingClientRect()[edge])"
    )
    assert (right, bottom) == pytest.approx((1920, 1080), abs=2)
    assert stop.frame.evaluate("() => document.body.offsetHeight / innerHeight") > 0.9
    assert get_accessibility_violations(page) == []


def test_published_tour_meets_its_size_limits(published_directory, page):
    files = [path for path in published_directory.rglob("*") if path.is_file()]
    assert sum(path.stat().st_size for path in files) < 25e6
    urls = set()
    page.on("request", lambda request: urls.add(request.url.partition("#")[0]))
    stop = TourStop(page, (published_directory / "index.html").as_uri(), STOPS[0]["title"])
    for side in "left", "right":
        stop.read_summary(side, "contributions", "from “girl”")
    sizes = [path.stat().st_size for path in files if path.as_uri() in urls]
    assert len(sizes) > 4 and sum(sizes) < 1e6
