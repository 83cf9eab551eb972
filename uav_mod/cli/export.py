"""`uav-mod export`: a preset's networks as FP32 and mixed FP16 ONNX files."""

import argparse
from collections.abc import Iterator
from pathlib import Path

from uav_mod.cli.frame_size import add_size_option
from uav_mod.cli.options import add_detector_options, detector_settings
from uav_mod.errors import InputError
from uav_mod.runtime.models import ANY_WORK_SIZE, Models
from uav_mod.runtime.needs import require
from uav_mod.weights.atomic import write_atomically

NETWORK_SETTINGS = ("weights", "flow", "raft_weights", "raft_model", "raft_iterations", "work_pixels", "tile_budget")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="The folder for the files.")
    parser.add_argument("--overwrite", action="store_true", help="Replace files in DIR that differ.")
    parser.add_argument("--dynamic", action="store_true", help="Leave batch, height and width free, whatever --size.")
    add_size_option(parser, "The camera's frame size. The shapes are those that build-engines uses for it.")
    add_detector_options(parser, only=NETWORK_SETTINGS)


def run(args: argparse.Namespace) -> int:
    require("export", "onnx")
    models = Models(detector_settings(args))
    files = {args.out / name: content for name, content in exports(models, None if args.dynamic else args.size)}
    for path, content in files.items():
        if not args.overwrite and path.exists() and path.read_bytes() != content:
            raise InputError(f"{path} exists and differs; choose another --out, or add --overwrite")
    for path, content in files.items():
        write_atomically(path, content)
        print(path)
    return 0


def exports(models: Models, frame_size: tuple[int, int] | None) -> Iterator[tuple[str, bytes]]:
    from uav_mod.runtime.half import to_mixed_fp16
    from uav_mod.runtime.static_graph import with_static_shapes

    for name, shapes in models.runs(frame_size or ANY_WORK_SIZE):
        models.onnx_engine(name)  # It refuses a damaged model in one line.
        model = with_static_shapes(models.onnx(name), shapes) if frame_size else models.onnx(name)
        yield f"{name}.onnx", model
        yield f"{name}.fp16.onnx", to_mixed_fp16(model)
