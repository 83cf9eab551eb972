import os

import pytest

from uav_mod.errors import WeightsError
from uav_mod.weights.folder import NetworkEntry, WeightsFolder

ENTRY = NetworkEntry("Scout", {"width": 8})


@pytest.fixture
def folder(tmp_path):
    folder = WeightsFolder(tmp_path / "new")
    folder.write("scout", ENTRY, onnx=b"graph", safetensors=b"tensors")
    return folder


def test_writing_one_network_keeps_the_others(folder):
    folder.write("paper", ENTRY, onnx=b"other", safetensors=b"")
    assert (folder.onnx("scout"), folder.onnx("paper"), folder.entry("scout")) == (b"graph", b"other", ENTRY)


def test_a_failed_write_leaves_the_old_files_and_no_others(folder, monkeypatch):
    def full_disk(_):
        raise OSError("no space")

    before = {path: path.read_bytes() for path in folder.path.iterdir()}
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="no space"):
        folder.write("scout", ENTRY, onnx=b"new", safetensors=b"new")
    assert {path: path.read_bytes() for path in folder.path.iterdir()} == before


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_settings_saved_by_a_windows_editor_are_read(folder, encoding):
    path = folder.path / "settings.json"
    path.write_text(path.read_text(), encoding=encoding, newline="\r\n")
    assert folder.entry("scout") == ENTRY


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "malformed"),
        ("[]", "malformed"),
        ('{"format_version": 3}', "format version 3, not 1 to 2"),
        ('{"format_version": 1, "networks": {"scout": {}}}', "malformed"),
        ('{"format_version": 1, "networks": {}}', "no network 'scout'; it has none"),
    ],
)
def test_bad_settings_are_named(folder, text, message):
    (folder.path / "settings.json").write_text(text)
    with pytest.raises(WeightsError, match=message):
        folder.onnx("scout")


def test_missing_files_are_named(folder, tmp_path):
    (folder.path / "scout.onnx").unlink()
    with pytest.raises(WeightsError, match=r"cannot read .*scout\.onnx"):
        folder.onnx("scout")
    with pytest.raises(WeightsError, match="is not a weights folder"):
        WeightsFolder(tmp_path).entries()


@pytest.mark.parametrize("suffix", ["onnx", "safetensors"])
def test_one_changed_byte_is_refused_by_the_files_name(folder, suffix):
    file = folder.path / f"scout.{suffix}"
    file.write_bytes(b"?" + file.read_bytes()[1:])
    with pytest.raises(WeightsError, match=rf"scout\.{suffix} is damaged"):
        folder.files("scout")
