"""The real client against a small hub on loopback."""

import hashlib
import json
import os
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import huggingface_hub
import pytest
from huggingface_hub import constants

from diffattack.errors import DiffAttackError
from diffattack.files import hub_file, hub_folder

COMMIT = "a" * 40
FILES = {"index.json": b"{}", "vae/config.json": b"[]", "vae/w.bin": b"weights", "big.ckpt": b"x"}
OFFLINE = "Use the compact backbone."


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        if self.server.silent:
            self.server.finished.wait()
            return
        status, body = self.server.status, json.dumps({"id": "o/m", "sha": COMMIT}).encode()
        if "/tree/" in self.path:
            entries = [
                {"type": "file", "path": name, "size": len(data), "oid": digest(data)}
                for name, data in FILES.items()
            ]
            body = json.dumps(entries).encode()
        elif "/resolve/" in self.path:
            body = FILES.get(self.path.split("/", 5)[5], b"")
            status = status if body else 404
        self.send_response(status)
        if status in (401, 404):
            self.send_header("X-Error-Code", "RepoNotFound" if status == 401 else "EntryNotFound")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", digest(body))
        self.send_header("X-Repo-Commit", COMMIT)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def do_HEAD(self):
        self.do_GET()

    def log_message(self, *arguments):
        pass


def digest(data):
    return hashlib.sha1(data).hexdigest()


@pytest.fixture(autouse=True)
def hub(tmp_path, monkeypatch):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.requests, server.status, server.silent = [], 200, False
    server.finished = threading.Event()
    threading.Thread(target=server.serve_forever, args=(0.01,)).start()
    url = f"http://127.0.0.1:{server.server_port}"
    settings = {
        "ENDPOINT": url,
        "HUGGINGFACE_CO_URL_TEMPLATE": url + "/{repo_id}/resolve/{revision}/{filename}",
        "HF_HUB_CACHE": str(tmp_path / "cache"),
        "HF_HUB_OFFLINE": False,
        "HF_HUB_DISABLE_TELEMETRY": True,
        "HF_HUB_DISABLE_IMPLICIT_TOKEN": True,
        "HF_HUB_ETAG_TIMEOUT": 10**9,
    }
    for name, value in settings.items():
        monkeypatch.setattr(constants, name, value)
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    look_up = socket.getaddrinfo

    def only_this_hub(host, port, *arguments, **options):
        if (host, port) != server.server_address:
            pytest.fail(f"a test tried to reach {host}:{port}")
        return look_up(host, port, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", only_this_hub)
    huggingface_hub.close_session()
    yield server
    huggingface_hub.close_session()
    server.finished.set()
    server.shutdown()
    server.server_close()


def fill_cache(*names):
    root = Path(constants.HF_HUB_CACHE) / "models--o--m"
    (root / "refs").mkdir(parents=True)
    (root / "refs" / "main").write_text(COMMIT)
    (root / "snapshots" / COMMIT / "vae").mkdir(parents=True)
    for name in names:
        (root / "snapshots" / COMMIT / name).write_bytes(FILES[name])
    return root / "snapshots" / COMMIT


def test_a_folder_is_used_as_it_is(hub, tmp_path):
    (tmp_path / "w.bin").touch()
    assert hub_folder(str(tmp_path), ["*.json"], OFFLINE) == tmp_path
    assert hub_file(str(tmp_path), "w.bin", OFFLINE) == tmp_path / "w.bin"
    with pytest.raises(DiffAttackError, match="has no file gone"):
        hub_file(str(tmp_path), "gone", OFFLINE)
    with pytest.raises(DiffAttackError, match="neither a folder nor a hub id"):
        hub_folder(str(tmp_path / "gone"), ["*"], OFFLINE)
    assert not hub.requests


def test_a_complete_cache_needs_no_hub(hub):
    folder = fill_cache("index.json", "vae/w.bin")
    assert hub_folder("o/m", ["index.json", "vae/*.bin"], OFFLINE) == folder
    assert hub_file("o/m", "vae/w.bin", OFFLINE) == folder / "vae/w.bin"
    assert not hub.requests


def test_a_file_is_downloaded_once(hub):
    assert hub_file("o/m", "vae/w.bin", OFFLINE).read_bytes() == b"weights"
    hub.requests.clear()
    hub_file("o/m", "vae/w.bin", OFFLINE)
    assert not hub.requests


def test_an_interrupted_download_is_completed_once(hub):
    fill_cache("index.json")
    patterns = ["*.json", "vae/*", "optional/*"]
    folder = hub_folder("o/m", patterns, OFFLINE)
    assert (folder / "vae/w.bin").read_bytes() == b"weights"
    assert not (folder / "big.ckpt").exists()
    hub.requests.clear()
    assert hub_folder("o/m", patterns, OFFLINE) == folder
    assert not hub.requests
    (folder / "vae/w.bin").unlink()
    assert (hub_folder("o/m", patterns, OFFLINE) / "vae/w.bin").exists()


def test_what_the_repository_lacks_is_named():
    with pytest.raises(DiffAttackError, match=r"gone\.bin of o/m: .*404"):
        hub_file("o/m", "gone.bin", OFFLINE)
    with pytest.raises(DiffAttackError, match="holds none of unet"):
        hub_folder("o/m", ["unet/*"], OFFLINE)


@pytest.mark.parametrize(
    ("trouble", "cause"),
    [
        (401, "hf auth login"),
        (403, "403 Forbidden"),
        (503, "503 Service Unavailable"),
        ("silent", "slow"),
        ("down", "down"),
        ("offline", "HF_HUB_OFFLINE"),
    ],
)
def test_trouble_is_one_line_that_ends_with_what_works(trouble, cause, hub, monkeypatch):
    fill_cache("index.json")
    if trouble == "silent":
        hub.silent = True
        monkeypatch.setattr("diffattack.files.hub.PATIENCE_SECONDS", 0.1)
    elif trouble == "down":
        hub.shutdown()
        hub.server_close()
    elif trouble == "offline":
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    else:
        hub.status = trouble
    message = rf"^Cannot get .*o/m: .*{cause}.* {OFFLINE}$"
    with pytest.raises(DiffAttackError, match=message):
        hub_file("o/m", "vae/w.bin", OFFLINE)
    with pytest.raises(DiffAttackError, match=message):
        hub_folder("o/m", ["index.json", "vae/*"], OFFLINE)
