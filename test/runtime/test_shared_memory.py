"""ROS nodes of an ordinary user, beside a process that starts as root, as in Docker."""

import fcntl
import os
import subprocess
from pathlib import Path

import pytest

from uav_mod.runtime.shared_memory import shared_memory_problem

ENTRYPOINT = Path(__file__).parents[2] / "docker" / "entrypoint"
USER = 4321
pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="only root can become another user")


def in_entrypoint(tmp_path, **variables):
    (tmp_path / "install").mkdir(exist_ok=True)
    (tmp_path / "install" / "setup.bash").touch()
    variables |= {"WORKSPACE": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path / "cache")}
    return int(subprocess.check_output([ENTRYPOINT, "id", "-u"], env=os.environ | variables))


def test_the_entry_point_runs_as_the_user_that_is_named_and_gives_it_the_cache(tmp_path):
    assert in_entrypoint(tmp_path, HOST_UID=str(USER)) == USER
    assert (tmp_path / "cache" / "uav_mod").stat().st_uid == USER


def test_another_user_s_shared_memory_is_named_only_while_it_is_in_use(tmp_path):
    lock_file = tmp_path / "fastrtps_port7411_el"
    lock_file.touch()
    os.chown(lock_file, USER, USER)
    assert shared_memory_problem(tmp_path) == ""
    with lock_file.open() as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        assert f"as user 0 and other ROS nodes as user {USER}" in shared_memory_problem(tmp_path)
