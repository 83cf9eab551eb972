"""Fast DDS finds a camera over UDP, then takes its frames from shared memory, which does not cross users."""

import fcntl
import os
from contextlib import suppress
from pathlib import Path

FOLDER = Path("/dev/shm")


def shared_memory_problem(folder: Path = FOLDER) -> str:
    """Names a mismatch of users on this host, with the fix. Empty if there is none."""
    others = sorted(_other_users(folder))
    if not others:
        return ""
    return (
        f"this process runs as user {os.geteuid()} and other ROS nodes as user {', '.join(map(str, others))}, but "
        "Fast DDS's shared memory does not cross users: run them as one user "
        f"(in Docker, with -e HOST_UID={others[0]})"
    )


def _other_users(folder: Path) -> set[int]:
    users = set()
    for lock_file in folder.glob("fast*_el"):
        with suppress(OSError):  # Its process may just have ended.
            owner = lock_file.stat().st_uid
            if owner != os.geteuid() and _is_held(lock_file):
                users.add(owner)
    return users


def _is_held(lock_file: Path) -> bool:
    """A killed process leaves its files behind, but not its locks."""
    with lock_file.open("rb") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False
