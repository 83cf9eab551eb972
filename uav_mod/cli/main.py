"""The `uav-mod` command. Each subcommand is a module with `add_arguments(parser)` and `run(args) -> int`."""

import argparse
import difflib
import importlib
import logging
import os
import re
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

from uav_mod import __version__
from uav_mod.errors import UavModError
from uav_mod.io.memory import is_out_of_memory

COMMANDS = {
    "detect": "Find moving objects in videos, image folders or bags.",
    "demo": "Run the detector on a simulated flight and save the annotated video.",
    "simulate": "Render a flight with exact masks, ids and poses.",
    "train": "Train weights, with no labels.",
    "eval": "Score detections against labels.",
    "export": "Write the networks as ONNX files.",
    "build-engines": "Build the TensorRT engines for this GPU.",
    "bench": "Time each stage of the detector.",
    "doctor": "Check the installation, and say how to mend it.",
}
EXIT_FAILED = 1
EXIT_USAGE = 2
EXIT_INTERRUPTED = 128 + signal.SIGINT


class OneLineParser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        message = re.sub(r"://.*", "://...", message)  # A stream's address may hold a password.
        self.exit(EXIT_USAGE, f"{self.prog}: error: {message} (see {self.prog} --help)\n")

    def parse_strictly(self, words: Sequence[str]) -> argparse.Namespace:
        args, unknown = self.parse_known_args(words)
        if unknown:
            nearest = difflib.get_close_matches(unknown[0].partition("=")[0], self._option_string_actions, n=1)
            self.error(f"unknown argument {unknown[0]!r}" + (f"; did you mean {nearest[0]}?" if nearest else ""))
        return args


def choose_command(words: Sequence[str]) -> str:
    parser = OneLineParser(
        prog="uav-mod",
        usage="uav-mod COMMAND [options]",
        description="Finds anything that moves in video from a flying camera.",
        epilog="commands:\n" + "\n".join(f"  {name:15}{summary}" for name, summary in COMMANDS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"uav-mod {__version__}")
    parser.add_argument("command", choices=COMMANDS, metavar="COMMAND", help="one of the commands below")
    return parser.parse_args(words[:1] or ["--help"]).command


def run_command(name: str, words: Sequence[str]) -> int:
    # Only the chosen module is imported: some of the others load torch, which takes seconds.
    command = importlib.import_module(f"uav_mod.cli.{name.replace('-', '_')}")
    parser = OneLineParser(prog=f"uav-mod {name}", description=COMMANDS[name], allow_abbrev=False)
    command.add_arguments(parser)
    return command.run(parser.parse_strictly(words))


def explain(error: Exception) -> str | None:
    """One line for the user. None if it is the program's own fault, which deserves a traceback."""
    if is_out_of_memory(error):
        return "ran out of memory: close other programs, or lower --work-pixels or --jobs"
    if not isinstance(error, UavModError | OSError):
        return None
    if isinstance(error, OSError) and error.filename and error.strerror:
        return f"{error.filename}: {error.strerror}"
    return " ".join(str(error).splitlines())


def main(argv: Sequence[str] | None = None) -> int:
    words = sys.argv[1:] if argv is None else [os.fspath(word) for word in argv]
    name = choose_command(words)
    logging.basicConfig(format=f"uav-mod {name}: %(message)s")
    logging.getLogger("uav_mod").setLevel(logging.INFO)
    try:
        return run_command(name, words[1:])
    except Exception as error:
        if (cause := explain(error)) is None:
            raise
        print(f"uav-mod {name}: error: {cause}", file=sys.stderr)
        return EXIT_FAILED
    except KeyboardInterrupt:
        print(f"uav-mod {name}: interrupted", file=sys.stderr)
        return EXIT_INTERRUPTED
