import subprocess
import sys

import pytest

from uav_mod.errors import InputError
from uav_mod.io.output_folder import OutputFolder, is_finished, output_file


def run(path, *names, **options):
    with OutputFolder(path, "test", names, **options) as folder:
        for name in names:
            folder.file(name).write_text("ours")


def contents(path):
    return {str(file.relative_to(path)): file.read_text() for file in path.rglob("[!.]*") if file.is_file()}


def test_only_unedited_files_of_ours_are_removed(tmp_path):
    run(tmp_path, "a.txt", "masks/1.png", "masks/2.png")
    (tmp_path / "masks/2.png").write_text("mine")
    (tmp_path / "masks/3.png").write_text("mine")
    with pytest.raises(InputError, match="--overwrite"):
        run(tmp_path, "b.txt")
    for name in ("masks/2.png", "masks/3.png"):
        with pytest.raises(InputError, match=f"{name} is in the way"):
            run(tmp_path, "b.txt", name, overwrite=True)
    assert len(contents(tmp_path)) == 4
    run(tmp_path, "b.txt", overwrite=True)
    assert contents(tmp_path) == {"b.txt": "ours", "masks/2.png": "mine", "masks/3.png": "mine"}
    assert is_finished(tmp_path, "test")


def test_a_second_run_is_refused_and_an_idle_one_leaves_nothing(tmp_path):
    with OutputFolder(tmp_path / "new/out", "test", []), pytest.raises(InputError, match="another run"):
        run(tmp_path / "new/out", "a.txt", overwrite=True)
    assert not list(tmp_path.iterdir())


def test_a_killed_run_can_be_replaced(tmp_path):
    code = (
        "import os, sys, pathlib; from uav_mod.io.output_folder import OutputFolder;"
        "folder = OutputFolder(pathlib.Path(sys.argv[1]), 'test', []).__enter__();"
        "folder.file('a.txt').write_text('half'); os._exit(9)"
    )
    assert subprocess.run([sys.executable, "-c", code, tmp_path]).returncode == 9
    assert not is_finished(tmp_path, "test")
    run(tmp_path, "a.txt", overwrite=True)
    assert contents(tmp_path) == {"a.txt": "ours"}


def test_a_named_file_is_replaced_only_when_asked_and_only_whole(tmp_path):
    (path := tmp_path / "demo.mp4").write_text("old")
    with pytest.raises(InputError, match="--overwrite"), output_file(path):
        pass
    with pytest.raises(OSError, match="full"), output_file(path, overwrite=True) as partial:
        partial.write_text("half")
        raise OSError("the disk is full")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
    with output_file(path, overwrite=True) as partial:
        partial.write_text("new")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["new"]
