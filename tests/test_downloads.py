"""Pinned downloads against a loopback server, and the validation of a fetched encoder."""

import hashlib
import io
import json
import os
import tarfile
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler
from itertools import chain, repeat

import nltk
import pytest

from kabsa.config.pins import GitHubFile, NltkFile, PackageFile
from kabsa.config.settings import EncoderSettings
from kabsa.corpus.download import MAX_ATTEMPTS, download_file
from kabsa.features.pretrained import fetch_encoder
from support.backends import get_error_message
from support.server import serve_on_loopback

CONTENT = b"0123456789" * 10
SHA256 = hashlib.sha256(CONTENT).hexdigest()
PINNED = GitHubFile("owner/repo", "commit", "data/a b.txt", SHA256)


def make_response(status=200, body=CONTENT, header="Content-Type: text/html"):
    return (
        f"HTTP/1.0 {status} Reason\r\n{header}\r\nContent-Length: {len(body)}\r\n\r\n".encode()
        + body
    )


TRANSIENT_RESPONSES = {
    **{f"HTTP Error {status}": make_response(status) for status in (429, 500, 502, 503, 504)},
    "closed connection without response": b"",
    "closed early (length)": make_response()[:-10],
    "closed early (chunked)": b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n64\r\n0123",
    "closed early (unframed)": b"HTTP/1.0 200 OK\r\n\r\n" + CONTENT[:-10],
}


@pytest.fixture(autouse=True)
def retry_delays(monkeypatch):
    delays = []
    monkeypatch.setattr(download_file.retry, "sleep", delays.append)
    return delays


@pytest.fixture
def start_server(monkeypatch):
    """Point KABSA_MIRROR and pip at a server that sends raw responses, repeating the last."""

    def start(*responses):
        pending_responses = chain(responses, repeat(responses[-1]))
        requested_paths = []

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                requested_paths.append(self.path)
                self.wfile.write(next(pending_responses))

        url = stack.enter_context(serve_on_loopback(Handler))
        for name in [name for name in os.environ if name.startswith("PIP_")]:
            monkeypatch.delenv(name)
        monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
        monkeypatch.setenv("PIP_DISABLE_PIP_VERSION_CHECK", "1")
        monkeypatch.setenv("PIP_NO_CACHE_DIR", "1")
        monkeypatch.setenv("PIP_INDEX_URL", f"{url}/simple")
        monkeypatch.setenv("KABSA_MIRROR", f"{url}/mirror/")
        return requested_paths

    with ExitStack() as stack:
        yield start


@pytest.mark.parametrize("failure", TRANSIENT_RESPONSES)
def test_transient_failure_is_retried(failure, start_server, tmp_path):
    requested_paths = start_server(*[TRANSIENT_RESPONSES[failure]] * 2, make_response())
    download_file(PINNED, tmp_path / "file")
    assert (tmp_path / "file").read_bytes() == CONTENT
    assert requested_paths == ["/mirror/owner/repo/commit/data/a%20b.txt"] * 3


@pytest.mark.parametrize("failure", TRANSIENT_RESPONSES)
def test_persistent_failure_names_its_cause(failure, start_server, retry_delays, tmp_path):
    requested_paths = start_server(TRANSIENT_RESPONSES[failure])
    message = get_error_message(download_file, PINNED, tmp_path / "file")
    assert failure.partition(" (")[0] in message
    assert "checksum" not in message
    assert len(requested_paths) == MAX_ATTEMPTS
    assert retry_delays == [1, 2, 4, 8]


def test_retry_after_is_honoured_up_to_a_limit(start_server, retry_delays, tmp_path):
    responses = [make_response(429, header=f"Retry-After: {value}") for value in (30, 9999, "x")]
    start_server(*responses, make_response())
    download_file(PINNED, tmp_path / "file")
    assert retry_delays == [30, 120, 4]


@pytest.mark.parametrize(
    ("response", "expected"),
    [(make_response(404), "HTTP Error 404"), (make_response(body=b"edited"), "wrong checksum")],
    ids=["missing", "modified"],
)
def test_permanent_failure_is_not_retried(response, expected, start_server, tmp_path):
    requested_paths = start_server(response)
    assert expected in get_error_message(download_file, PINNED, tmp_path / "file")
    assert len(requested_paths) == 1


def test_mirror_can_be_a_directory(tmp_path, monkeypatch, retry_delays):
    monkeypatch.setenv("KABSA_MIRROR", str(tmp_path / "my mirror"))
    assert "KABSA_MIRROR" in get_error_message(download_file, PINNED, tmp_path / "file")
    source = tmp_path / "my mirror/owner/repo/commit/data/a b.txt"
    source.parent.mkdir(parents=True)
    source.write_bytes(CONTENT[:-1])
    assert "wrong checksum" in get_error_message(download_file, PINNED, tmp_path / "file")
    source.write_bytes(CONTENT)
    download_file(PINNED, tmp_path / "file")
    assert (tmp_path / "file").read_bytes() == CONTENT
    assert retry_delays == []


@pytest.mark.parametrize("template", ["{0}/my files", "{0}/missing {0}/files"])
def test_find_links_needs_no_index_and_no_build(template, start_server, tmp_path, monkeypatch):
    requested_paths = start_server(make_response(503))
    monkeypatch.setenv("PIP_FIND_LINKS", template.format(tmp_path))
    for name in ("my files", "files"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "data-1.tar.gz").write_bytes(CONTENT)  # pip could not unpack this
    download_file(PackageFile("data==1", "data-1.tar.gz", SHA256), tmp_path / "file")
    assert (tmp_path / "file").read_bytes() == CONTENT
    modified = PackageFile("data==1", "data-1.tar.gz", "0" * 64)
    assert "wrong checksum" in get_error_message(download_file, modified, tmp_path / "file")
    assert requested_paths == []


def test_sdist_is_retried_and_needs_no_setuptools_in_the_index(start_server, tmp_path):
    (tmp_path / "setup.py").write_text(
        "import setuptools\nsetuptools.setup(name='data', version='1')"
    )
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:gz") as archive:
        archive.add(tmp_path / "setup.py", "data-1/setup.py")
    sdist = buffer.getvalue()
    requested_paths = start_server(
        make_response(429),
        make_response(body=b'<a href="/data-1.tar.gz">data-1.tar.gz</a>'),
        make_response(body=sdist, header="Content-Type: application/x-gzip"),
    )
    pinned = PackageFile("data==1", "data-1.tar.gz", hashlib.sha256(sdist).hexdigest())
    download_file(pinned, tmp_path / "file")
    assert (tmp_path / "file").read_bytes() == sdist
    assert requested_paths == ["/simple/data/", "/simple/data/", "/data-1.tar.gz"]


def test_nltk_download_is_retried(tmp_path, monkeypatch, retry_delays):
    monkeypatch.setattr(nltk, "download", lambda *_, **__: False)
    search_path = list(nltk.data.path)
    pinned = NltkFile("missing", "data.txt", SHA256)
    assert "NLTK_DATA" in get_error_message(download_file, pinned, tmp_path / "file")
    assert len(retry_delays) == MAX_ATTEMPTS - 1
    assert nltk.data.path == search_path


def get_encoder_error(directory):
    (directory / "config.json").write_text("{}")
    settings = EncoderSettings(name=directory, revision=None)
    return get_error_message(fetch_encoder, settings, directory / "out", directory / "revision")


def test_legacy_bin_encoder_is_refused_with_the_fix(tmp_path):
    import torch

    weights = tmp_path / "pytorch_model.bin"
    torch.save({"weight": torch.ones(4)}, weights, _use_new_zipfile_serialization=False)
    message = get_encoder_error(tmp_path)
    assert f"{weights} is in torch's pre-1.6 format" in message
    assert "encoder.revision" in message
    exec(message.rpartition(": ")[2], {"torch": torch, "path": weights})
    assert torch.load(weights, weights_only=True)["weight"].sum() == 4


@pytest.mark.parametrize("name", ["model.safetensors", "pytorch_model.bin"])
def test_truncated_encoder_is_refused(name, tmp_path):
    import torch
    from safetensors.torch import save_file

    weights = tmp_path / name
    (torch.save if name.endswith(".bin") else save_file)({"weight": torch.ones(400)}, weights)
    for content in (weights.read_bytes()[:-100], b"", b"version https://git-lfs"):
        weights.write_bytes(content)
        assert f"{weights} is missing, truncated" in get_encoder_error(tmp_path)


def test_encoder_with_a_missing_shard_is_refused(tmp_path):
    import numpy as np
    from safetensors.numpy import save_file

    assert "lacks config.json or its weights" in get_encoder_error(tmp_path)
    shards = {"a": "model-00001-of-00002.safetensors", "b": "model-00002-of-00002.safetensors"}
    (tmp_path / "model.safetensors.index.json").write_text(json.dumps({"weight_map": shards}))
    save_file({"a": np.ones(4)}, tmp_path / shards["a"])
    assert f"{shards['b']} is missing" in get_encoder_error(tmp_path)
