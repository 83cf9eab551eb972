"""Fills the pages' templates. Whatever goes into one is escaped, so a file's name stays text."""

import base64
import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from uav_mod import __version__

ASSETS = Path(__file__).with_name("assets")


def render(template: str, styles: Sequence[str], scripts: Sequence[str] = (), **values: Any) -> bytes:
    """One file that holds its styles and scripts, and whose policy forbids any other script and any request."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(ASSETS), autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True
    )
    environment.filters["clock"] = clock
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    style, script = ("\n".join((ASSETS / name).read_text("utf-8") for name in names) for names in (styles, scripts))
    script_hash = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    parts = environment.get_template(template).generate(
        style=Markup(style), script=Markup(script), script_hash=script_hash, version=__version__, **values
    )
    return b"".join(part.encode(errors="replace") for part in parts)


def clock(seconds: float) -> str:
    minutes, seconds = divmod(round(seconds), 60)
    return f"{minutes}:{seconds:02d}" if minutes < 60 else f"{minutes // 60}:{minutes % 60:02d}:{seconds:02d}"


def as_base64(jpeg: bytes) -> str:
    return base64.b64encode(jpeg).decode()
