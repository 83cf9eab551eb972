"""Brings the entries of an older settings.json up to date."""

from typing import Any

FORMAT_VERSION = 2


def migrated(networks: dict[str, Any], version: int) -> dict[str, Any]:
    return networks
