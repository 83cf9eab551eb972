"""`uav-mod build-engines`: everything slow or online that TensorRT needs, done before the flight."""

import argparse
from functools import partial

from uav_mod.cli.export import NETWORK_SETTINGS
from uav_mod.cli.frame_size import add_size_option
from uav_mod.cli.options import add_detector_options, detector_settings
from uav_mod.errors import BackendError
from uav_mod.runtime.prebuild import Engines


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_size_option(parser, "The camera's frame size.")
    add_detector_options(parser, only=(*NETWORK_SETTINGS, "precision"))


def run(args: argparse.Namespace) -> int:
    engines = Engines(detector_settings(args), args.size)
    engines.build(partial(print, flush=True), retry=True)
    if refusals := engines.refusals():
        raise BackendError(". ".join(refusals))
    return 0
