"""Plans the responses that the Compare page needs for a link."""

import json
from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace
from functools import lru_cache, partial

from unrolled.app.export.link import SIDES, Link, Run, get_pane_runs
from unrolled.app.export.query_batches import group_queries
from unrolled.app.export.recording import Recording, Subject
from unrolled.app.export.sizes import count_values
from unrolled.app.protocol.slices import list_forms
from unrolled.app.registry import ModelRegistry
from unrolled.app.schemas.common import Edits, Slice
from unrolled.app.services.compare import create_full_frame
from unrolled.app.services.inspection import list_page_queries
from unrolled.app.services.story import find_passage, load_passages
from unrolled.app.services.trace_cache import estimate_trace_bytes
from unrolled.models.inference.steps import tokenize_and_validate
from unrolled.models.inference.trace import Trace
from unrolled.models.language_model import LanguageModel

# Rows that draw from predictions, queries and the summary record alone.
SUMMARY_ROWS = {"story", "reads", "predicts", "uses", "surprise", "cost", "learning", *SIDES}
TRACE_COPIES = 3  # the cached trace, the next one, and a frame or a backward pass
RUN_FIELDS = {"model", "text", "edits"}


def group_slices(model: LanguageModel) -> dict[str, list[Slice]]:
    """Every slice that a view can request, by the record name that replay/connection.js uses."""
    groups: dict[str, list[Slice]] = defaultdict(list, summary=[])
    for name, (layer_index, _) in model.network.names.items():
        spec = model.network.get_spec(name)
        heads = range(model.network.layers[layer_index].heads) if spec.is_per_head else [None]
        groups[name] += [Slice(name=name, head=head) for head in heads]
        if "thumbnail" in list_forms(spec):
            groups[name].append(Slice(name=name, form="thumbnail"))
            groups["summary"].append(Slice(name=name, form="strongest"))
        if spec.role == "output":
            groups["summary"].append(Slice(name=name, form="sample"))
    return groups


def compute_trace(model: LanguageModel, text: str, edits: Edits) -> Trace:
    return model.trace(text, edits=edits)


class CompareRecorder:
    def __init__(self, registry: ModelRegistry, recording: Recording) -> None:
        self.registry, self.recording = registry, recording
        self.model_names: set[str] = set()
        self._get_trace = lru_cache(maxsize=1)(compute_trace)

    def add_link(self, link: Link) -> None:
        """Add every step of the rows that `link` shows, which is all of them without `only`."""
        rows = set(link["only"].split(",")) if "only" in link else None
        single_side = next((side for side in SIDES if side in (rows or ())), None)
        for side, run in zip(SIDES, get_pane_runs(link), strict=True):
            is_shown = single_side in (None, side)
            needs_detail = is_shown and (rows is None or not rows <= SUMMARY_ROWS)
            self._add_slices(run, self.registry[run.model].network.names if needs_detail else ())
            if is_shown:
                self._add_queries(run, link)
                self._add_queries(replace(run, edits="[]"), link)

    def add_story_texts(self, link: Link) -> None:
        """Add the last step of each text to which the story's sliders lead from `link`."""
        if not (match := find_passage(link["text"])):
            return
        passage = load_passages()[match[0]]
        for other_count in passage.other_counts:
            for text in passage.list_texts(other_count):
                for run in get_pane_runs(link | {"text": text}):
                    self._add_slices(run, ())
                    self._add_queries(run, link, is_last_step_only=True)

    def _add_slices(self, run: Run, quantity_names: Collection[str]) -> None:
        model, request = self.registry[run.model], run.create_request()
        tokenize_and_validate(model, request.text, request.edits)
        self.model_names.add(run.model)
        trace_bytes = TRACE_COPIES * estimate_trace_bytes(model, run.text)
        self.recording.peak_trace_bytes = max(self.recording.peak_trace_bytes, trace_bytes)
        for name, slices in group_slices(model).items():
            if name == "summary" or name in quantity_names:
                # Validation would refuse this many slices in a request from a client.
                pane = request.model_copy(update={"slices": slices})
                source = partial(create_full_frame, self.registry, [pane], self._get_trace)
                value_count = count_values(model, run.text, slices)
                self.recording.add_frame(_describe_run(run), name, source, value_count=value_count)
        if request.edits:  # the page draws the unedited run's predictions and maps beside it
            specs = {name: model.network.get_spec(name) for name in model.network.names}
            map_names = [name for name, spec in specs.items() if spec.role == "weights"]
            self._add_slices(replace(run, edits="[]"), map_names)

    def _add_queries(self, run: Run, link: Link, is_last_step_only: bool = False) -> None:
        model = self.registry[run.model]
        queries = list_page_queries(model, run.create_request(), link)
        if is_last_step_only:
            last = len(model.tokenize(run.text)) - 1
            queries = (query for query in queries if getattr(query, "position", last) == last)
        for batch in group_queries(model, queries):
            for index, query in enumerate(batch.queries):
                fields = query.model_dump(mode="json", exclude_defaults=True)
                subject = _describe_run(run) if "text" in fields else _describe_model(run.model)
                parameters = {name: fields[name] for name in fields.keys() - RUN_FIELDS}
                source = partial(
                    batch.answer, self.registry, self._get_trace, index, parameters=parameters
                )
                key = json.dumps(parameters, sort_keys=True)
                self.recording.add_frame(subject, f"query {fields['kind']}", source, key)


def _describe_model(name: str) -> Subject:
    return {"channel": "compare", "model": name}


def _describe_run(run: Run) -> Subject:
    return _describe_model(run.model) | {"text": run.text, "edits": json.loads(run.edits)}
