"""Settings from YAML: either plain `name: value` lines, or a ROS 2 parameter file."""

import difflib
import logging
import re
from collections.abc import Iterator
from dataclasses import fields
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from uav_mod.config import check_names
from uav_mod.errors import InputError, SettingsError
from uav_mod.io.messages import NODE_NAME
from uav_mod.text_files import read_text

MAX_FILE_BYTES = 1 << 18
BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
NODE_ONLY = {"autostart", "image_transport", "every_frame", "max_rate_hz"} | {
    "use_sim_time",
    "qos_overrides",
    "start_type_description_service",
}
COMMON_NAMES = {
    "min_score",
    "threads",
    "weights",
    "backend",
    "precision",
    "world_frame",
    "odometry_topic",
    "camera_info_topic",
}

log = logging.getLogger(__name__)

Entry = tuple[yaml.Node, yaml.Node]


class Section(NamedTuple):
    node: str
    """The name that the entries are under, with its namespace and any wildcards."""
    entries: list[Entry]

    @property
    def is_wildcard(self) -> bool:
        return self.node.endswith("*")

    def names(self) -> set[str]:
        return {key.value for key, _ in self.entries}


def read_settings(path: Path, *tables: Any, node: str = "") -> dict[str, Any]:
    """The values that the file gives for `preset` and for the fields of the dataclasses `tables`.

    `node` is the detector's name in a parameter file, where that is not plain.
    """
    kinds = {"preset": str} | {entry.name: type(entry.default) for table in tables for entry in fields(table)}
    plain, sections = split_sections(parse(path))
    shared, own = our_sections(path, sections, set(kinds), node)
    # Other nodes' parameters may be under a wildcard. A name that is nearly one of ours is a slip instead.
    for_all = [entry for entry in shared if difflib.get_close_matches(entry[0].value, kinds, cutoff=0.85)]
    for_us = [entry for entry in own if entry[0].value.partition(".")[0] not in NODE_ONLY]
    if unused := [entry[0].value for entry in shared + own if entry not in for_all + for_us]:
        log.info("%s: these parameters are not used here: %s", path, ", ".join(unused))
    values = typed_values(path, for_all, kinds) | typed_values(path, plain + for_us, kinds)
    return {name: value for name, value in values.items() if (name, value) not in (("preset", "auto"), ("preset", ""))}


def typed_values(path: Path, entries: list[Entry], kinds: dict[str, type]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for key, node in entries:
        try:
            check_names([key.value], list(kinds))
            value = typed_value(key.value, node, kinds[key.value])
            if values.setdefault(key.value, value) != value:
                raise SettingsError(f"{key.value} is set twice, to {values[key.value]!r} and to {value!r}")
        except SettingsError as error:
            raise SettingsError(f"{path}, line {key.start_mark.line + 1}: {error}") from None
    return values


def our_sections(path: Path, sections: list[Section], known: set[str], node: str) -> tuple[list[Entry], list[Entry]]:
    """The entries under wildcards that cover the detector, and those under its own name."""
    wildcards = [section for section in sections if section.is_wildcard]
    named = [section for section in sections if not section.is_wildcard]
    own = [section for section in named if section.node.endswith("/" + (node or NODE_NAME).strip("/"))]
    if not own and not node:
        # It may have been renamed. Many nodes have a min_score, so that alone does not show it.
        alike = [section for section in named if section.names() & known]
        own = [each for each in alike if each.names() <= known | NODE_ONLY and each.names() & known - COMMON_NAMES]
        if alike and not own and not any(section.names() & known for section in wildcards):
            raise SettingsError(f"{path} has nothing for {NODE_NAME}: if {alike[0].node} is it, say so with --node")
    names = sorted({section.node for section in own if "*" not in section.node})
    if len(names) > 1:
        raise SettingsError(f"{path} has several detectors: choose one with --node: {', '.join(names)}")
    if node and not own and not wildcards:
        raise SettingsError(f"{path} has no node {node}")
    if name := names[0] if names else node and "/" + node.strip("/"):
        wildcards = [section for section in wildcards if covers(section.node, name)]
    for section in sections:
        if section not in own + wildcards and (alike_names := section.names() & known):
            log.info(
                "%s: %s is another node, so its %s is not used", path, section.node, ", ".join(sorted(alike_names))
            )
    return [entry for each in wildcards for entry in each.entries], [entry for each in own for entry in each.entries]


def check_reaches(path: Path, node: str) -> None:
    """ROS silently skips a section under the detector's bare name once the node has a namespace or another name."""
    try:
        named = [section for section in split_sections(parse(path))[1] if not section.is_wildcard]
    except InputError:
        return  # ROS has read it, and its parser has the last word.
    bare_names = {f"/{NODE_NAME}", f"/{node.rpartition('/')[2]}"}
    if not any(covers(section.node, node) for section in named):
        for section in named:
            if section.node in bare_names and section.entries:
                raise SettingsError(f"{path} has parameters for {section.node}, but this is {node}: put them under /**")


def covers(pattern: str, name: str) -> bool:
    """As in ROS: * is one part of a name, and ** any number."""
    parts = ({"*": "/[^/]+", "**": ".*"}.get(part, "/" + re.escape(part)) for part in pattern.split("/")[1:])
    return bool(re.fullmatch("".join(parts), name))


def parse(path: Path) -> yaml.Node:
    """YAML's node tree, which unlike a dict keeps line numbers, repeated names and each value as it was typed."""
    text = read_text(path, MAX_FILE_BYTES).expandtabs(2)
    try:
        root = yaml.compose(text, yaml.SafeLoader) or yaml.MappingNode("", [])
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None
    if not is_named_values(root):
        raise InputError(f"{path} must hold lines of the form 'name: value'")
    return root


def is_named_values(node: yaml.Node) -> bool:
    return isinstance(node, yaml.MappingNode) and all(isinstance(key, yaml.ScalarNode) for key, _ in node.value)


def split_sections(root: yaml.Node) -> tuple[list[Entry], list[Section]]:
    """The entries at the top level, and every `ros__parameters` block."""
    plain: list[Entry] = []
    sections: list[Section] = []
    for key, child in root.value:
        found = list(parameter_sections(key.value, child, "", set()))
        sections += found
        plain += [] if found else [(key, child)]
    return plain, sections


def parameter_sections(key: str, child: yaml.Node, above: str, seen: set[yaml.Node]) -> Iterator[Section]:
    if not is_named_values(child):
        if key == "ros__parameters":
            yield Section(above or "/**", [])
    elif key == "ros__parameters":
        yield Section(above or "/**", child.value)
    elif child not in seen:
        seen.add(child)
        name = f"{above}/{key.strip('/')}"
        inner = [each for k, value in child.value for each in parameter_sections(k.value, value, name, seen)]
        # A line that is indented too little lands beside the block.
        beside = [(k, value) for k, value in child.value if not is_named_values(value) and k.value != "ros__parameters"]
        yield from [*inner, Section(name, beside)] if inner and beside else inner


def typed_value(name: str, node: yaml.Node, kind: type) -> Any:
    """Reads the text as the setting's own type: YAML itself takes 1e-3 for text, and a folder 2024 for a number."""
    if not isinstance(node, yaml.ScalarNode):
        raise SettingsError(f"{name} must be a single value")
    text = "" if node.tag.endswith(":null") else node.value
    try:
        return BOOLEANS[text.lower()] if kind is bool else kind(text)
    except (KeyError, ValueError):
        raise SettingsError(f"{name} must be of type {kind.__name__}, not {text!r}") from None
