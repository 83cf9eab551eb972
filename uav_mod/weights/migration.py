"""Brings the entries of an older settings.json up to date."""

from typing import Any

FORMAT_VERSION = 2


def migrated(networks: dict[str, Any], version: int) -> dict[str, Any]:
    if version == 1:
        return {name: entry | {"arguments": _version_2_arguments(entry)} for name, entry in networks.items()}
    return networks


def _version_2_arguments(entry: dict[str, Any]) -> dict[str, Any]:
    """Version 1's networks are today's without their parts for colour and instances, so their files run as they are."""
    return entry["arguments"] | ({"instances": False} if entry["kind"] in ("Scout", "TileSegmenter") else {})
