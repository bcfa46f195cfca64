"""The face models and the ImageNet weights, from servers on this machine."""

import contextlib
import http.server
import socket
import subprocess
import threading

import huggingface_hub.constants
import pytest

from affectjax import InputError, pretrained
from affectjax.vision import assets

MODELS = assets.DETECTOR, assets.MESH


@pytest.fixture
def no_wheel(monkeypatch):
    contents = {asset: assets.load(asset) for asset in MODELS}
    failure = subprocess.CompletedProcess([], 1, "", "ERROR: No matching distribution found")
    monkeypatch.setattr(subprocess, "run", lambda *_, **__: failure)
    return {f"/{one.name}?generation={one.generation}": data for one, data in contents.items()}


@contextlib.contextmanager
def serving(files, monkeypatch):
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200 if self.path in files else 404)
            self.end_headers()
            self.wfile.write(files.get(self.path, b""))

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(assets, "GOOGLE", f"http://127.0.0.1:{server.server_port}")
        try:
            yield
        finally:
            server.shutdown()


def test_googles_addresses_serve_when_the_index_lacks_the_wheel(no_wheel, tmp_path, monkeypatch):
    with serving(no_wheel, monkeypatch):
        assets.download_face_models(tmp_path)
    assert [(tmp_path / asset.name).read_bytes() for asset in MODELS] == list(no_wheel.values())


@pytest.mark.parametrize("cause", ["404", "wrong SHA-256"])
def test_a_failed_download_says_what_to_do_and_keeps_nothing(
    no_wheel, tmp_path, monkeypatch, cause
):
    files = {} if cause == "404" else {path: data[:-1] for path, data in no_wheel.items()}
    expected = f"No matching distribution.*{cause}.*affectjax fetch"
    with serving(files, monkeypatch), pytest.raises(InputError, match=expected):
        assets.download_face_models(tmp_path)
    assert not list(tmp_path.iterdir())


def test_a_damaged_model_never_runs(tmp_path, monkeypatch):
    content = assets.load(assets.MESH)
    monkeypatch.setenv(assets.FOLDER_VARIABLE, str(tmp_path))
    with pytest.raises(InputError, match="affectjax fetch"):
        assets.load.__wrapped__(assets.MESH)
    (tmp_path / assets.MESH.name).write_bytes(content[:-1])
    with pytest.raises(InputError, match="damaged"):
        assets.load.__wrapped__(assets.MESH)


def test_weights_come_from_one_revision_without_telemetry_and_then_from_the_cache(
    tmp_path, monkeypatch
):
    def download(repository, name, revision):
        assert huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY
        folder = tmp_path / f"models--{repository.replace('/', '--')}/snapshots/{revision}"
        folder.mkdir(parents=True)  # A second download would fail here.
        (folder / name).touch()
        return str(folder / name)

    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_DISABLE_TELEMETRY", False)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("opened a connection"))
    file = pretrained.download(pretrained.RESNET18)
    assert len(file.parent.name) == 40
    assert pretrained.download(pretrained.RESNET18) == file
