import re
import socket
from contextlib import nullcontext

import pytest
import torch
from fastapi.testclient import TestClient
from torch.testing import assert_close

import unrolled
from tests.support.texts import EDGE_CASE_TEXTS, make_text_of_length
from unrolled.app.assets import STATIC_DIRECTORY
from unrolled.app.cli import main
from unrolled.app.web.application import create_app
from unrolled.models.text.tokenizer import Tokenizer

MATCHED_MODELS = ["rnn", "gru", "lstm", "transformer", "mamba"]


def test_health_and_models(client):
    assert client.get("/healthz").json() == {"status": "ok", "device": "cpu"}
    models = client.get("/api/models").json()
    assert [model["name"] for model in models[:5]] == MATCHED_MODELS
    assert {"/healthz", "/api/models", "/api/trace"} <= set(
        client.get("/openapi.json").json()["paths"]
    )


@pytest.mark.parametrize("name", MATCHED_MODELS)
def test_a_trace_holds_pythons_exact_numbers(client, registry, name):
    request = {"model": name, "text": "Owls hunt mice", "quantities": ["*"]}
    reply = client.post("/api/trace", json=request).json()
    trace = registry[name].trace("Owls hunt mice")
    assert reply["available"] == list(reply["quantities"]) == list(trace)
    for key, value in trace.items():
        assert torch.equal(torch.tensor(reply["quantities"][key]), value)
    assert reply["surprisal"][0] is None
    assert_close(torch.tensor(reply["surprisal"][1:]), trace.surprisal[1:])
    assert [row[0]["id"] for row in reply["predictions"]] == trace.next_ids[:, 0].tolist()


@pytest.mark.parametrize("text", [*EDGE_CASE_TEXTS, "", "  "])
def test_tokens_are_spans_of_the_text(client, text):
    tokens = client.post("/api/trace", json={"model": "lstm", "text": text}).json()["tokens"]
    assert all(token["text"] == text[token["start"] : token["end"]] for token in tokens)
    assert tokens[-1]["end"] == len(text)


@pytest.mark.parametrize(
    ("body", "status", "message"),
    [
        ({"model": "lstn", "text": "a"}, 404, "Choose from rnn"),
        ({"model": "hf:distilbert/distilgpt2", "text": "a"}, 404, "no model named"),
        ({"model": "models/weights/lstm", "text": "a"}, 404, "no model named"),
        ({"model": "lstm"}, 422, "text: Field required"),
        ({"model": "lstm", "text": "a", "quantity": []}, 422, "quantity"),
        ({"model": "lstm", "text": "a", "quantities": ["layer0.key"]}, 422, "layer0.forget"),
        ({"model": "lstm", "text": "x" * 3000}, 422, "at most 512"),
        ({"model": "lstm", "text": "x" * 60_000}, 422, "60,000 characters"),
    ],
)
def test_bad_requests_are_explained(client, body, status, message):
    reply = client.post("/api/trace", json=body)
    assert reply.status_code == status
    assert message in reply.json()["detail"]


def test_an_oversized_body_is_refused(client):
    reply = client.post("/api/trace", json={"model": "lstm", "text": "x" * 2_000_000})
    assert reply.status_code == 413


@pytest.mark.parametrize("body", [b"{", b"\xff", rb'{"model": "lstm", "text": "\ud800"}'])
def test_malformed_json_is_explained(client, body):
    reply = client.post("/api/trace", content=body, headers={"Content-Type": "application/json"})
    assert reply.status_code in (400, 422)
    assert isinstance(reply.json()["detail"], str)


@pytest.mark.parametrize(("tokens", "status"), [(511, 200), (512, 200), (513, 422), (5000, 422)])
def test_the_limit(client, registry, tokens, status):
    text = make_text_of_length(registry["gru"], tokens)
    assert client.post("/api/trace", json={"model": "gru", "text": text}).status_code == status


def test_pages_forbid_other_origins_and_there_is_no_cdn_page(client):
    assert "default-src 'self'" in client.get("/").headers["Content-Security-Policy"]
    assert client.get("/docs").status_code == 404
    assert "CC BY-SA" in client.get("/card", params={"model": "lstm"}).text


@pytest.mark.parametrize("path", ["/", "/translate", "/experiments", "/tour"])
def test_a_page_inlines_its_code_under_a_new_nonce(client, path):
    nonces = set()
    for reply in client.get(path), client.get(path):
        nonce = re.search(r"'nonce-(.+?)'", reply.headers["Content-Security-Policy"])[1]
        scripts = re.findall(r'<script(?![^>]*"application/json")[^>]*>', reply.text)
        assert scripts
        assert all(f'nonce="{nonce}"' in script and "src=" not in script for script in scripts)
        assert 'rel="stylesheet"' not in reply.text
        nonces.add(nonce)
    assert len(nonces) == 2


def test_only_allowed_host_names_and_ip_addresses_are_accepted(registry):
    expected = {"localhost:8000": 200, "[::1]:8000": 200, "192.0.2.7": 200, "other.example": 403}
    expected |= {"[": 403, "": 403, "127.0.0.1.other.example": 403}
    with TestClient(create_app(registry, hosts={"localhost"})) as client:
        actual = {
            host: client.get("/healthz", headers={"Host": host}).status_code for host in expected
        }
    assert actual == expected


def test_the_host_check_is_on_for_a_wildcard_address(registry, monkeypatch):
    """As in a container. The listener is an unbound socket that reports that address."""
    statuses = []

    class WildcardSocket(socket.socket):
        def getsockname(self):
            return "0.0.0.0", 8000

    def run_requests(uvicorn_server, _):
        with TestClient(uvicorn_server.config.app) as client:
            for host in "localhost:8000", "192.0.2.7:8000", "other.example":
                statuses.append(client.get("/healthz", headers={"Host": host}).status_code)

    monkeypatch.setattr("unrolled.app.server._create_listener", lambda *_: WildcardSocket())
    monkeypatch.setattr("unrolled.app.server.configure_runtime", nullcontext)
    monkeypatch.setattr("unrolled.app.server.ModelRegistry", lambda *_: registry)
    monkeypatch.setattr("socket.getfqdn", lambda: "lab.example")
    monkeypatch.setattr("uvicorn.Server.run", run_requests)
    unrolled.serve(host="0.0.0.0")
    assert statuses == [200, 200, 403]


def test_static_media_types_ignore_the_systems_settings(client, monkeypatch):
    monkeypatch.setattr("starlette.responses.guess_type", lambda _: ("text/plain", None))
    expected = {"js": "text/javascript", "css": "text/css", "woff2": "font/woff2"}
    for suffix, media_type in expected.items():
        path = next(STATIC_DIRECTORY.rglob(f"*.{suffix}")).relative_to(STATIC_DIRECTORY)
        assert (
            client.get(f"/static/{path.as_posix()}").headers["Content-Type"].startswith(media_type)
        )
    assert client.get("/plotly.min.js").headers["Content-Type"].startswith("text/javascript")


def test_a_trace_streamed_in_many_chunks_is_exact(client, registry):
    text, names = (
        make_text_of_length(registry["transformer"], 200),
        ["layer0.attention", "layer0.key", "layer0.hidden"],
    )
    reply = client.post(
        "/api/trace", json={"model": "transformer", "text": text, "quantities": names}
    )
    trace = registry["transformer"].trace(text)
    for name in names:
        assert_close(
            torch.tensor(reply.json()["quantities"][name]), trace[name], atol=1e-4, rtol=1e-4
        )


@pytest.mark.parametrize(
    "text",
    ["a" + "\u0301" * 49_999, "\ufdfa" * 50_000, "\u200b" * 30_000 + "\ufdfa" * 20_000],
    ids=["accents", "expanding", "hidden"],
)
def test_an_expanding_text_is_rejected_before_it_is_tokenized_whole(client, monkeypatch, text):
    monkeypatch.setattr(Tokenizer, "tokens", None)
    reply = client.post("/api/trace", json={"model": "lstm", "text": text})
    assert (reply.status_code, "at most 512" in reply.json()["detail"]) == (422, True)


def test_the_command_listens_on_loopback_and_explains_a_taken_port(server, capsys):
    assert server.url.startswith("http://127.0.0.1:")
    assert main(["--port", server.url.rsplit(":", 1)[1].strip("/")]) == 2
    assert "Can't listen" in capsys.readouterr().err
