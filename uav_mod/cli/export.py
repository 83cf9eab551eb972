"""`uav-mod export`: a preset's networks as FP32 and mixed FP16 ONNX files."""

import argparse
from collections.abc import Iterator
from pathlib import Path

from uav_mod.cli.frame_size import add_size_option
from uav_mod.cli.options import add_detector_options, detector_settings
from uav_mod.errors import InputError
from uav_mod.io.output_folder import OutputFolder
from uav_mod.runtime.backends import on_cpu
from uav_mod.runtime.host_runtime import host_engine
from uav_mod.runtime.models import ANY_WORK_SIZE, Models
from uav_mod.runtime.needs import require

NETWORK_SETTINGS = ("weights", "flow", "raft_weights", "raft_model", "raft_iterations", "work_pixels", "tile_budget")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="The folder for the files.")
    parser.add_argument("--overwrite", action="store_true", help="Replace files of an earlier export that differ.")
    parser.add_argument("--dynamic", action="store_true", help="Leave batch, height and width free, whatever --size.")
    add_size_option(parser, "The camera's frame size. The shapes are those that build-engines uses for it.")
    add_detector_options(parser, only=NETWORK_SETTINGS)


def run(args: argparse.Namespace) -> int:
    require("export", "onnx", "onnxscript")
    files = dict(exports(Models(detector_settings(args)), None if args.dynamic else args.size))
    changed = [name for name, content in files.items() if not _holds(args.out / name, content)]
    # `resume` keeps the files of other presets.
    with OutputFolder(args.out, "export", changed, resume=True) as folder:
        for name in changed:
            if (args.out / name).exists() and not args.overwrite:
                raise InputError(f"{args.out / name} exists and differs; choose another --out, or add --overwrite")
        for name in changed:
            folder.write(name, files[name])
    print(*(args.out / name for name in files), sep="\n")
    return 0


def _holds(path: Path, content: bytes) -> bool:
    return path.is_file() and path.read_bytes() == content


def exports(models: Models, frame_size: tuple[int, int] | None) -> Iterator[tuple[str, bytes]]:
    from uav_mod.runtime.half import to_mixed_fp16
    from uav_mod.runtime.static_graph import with_static_shapes

    backend = on_cpu(models.settings).backend
    named: set[str] = set()
    for name, shapes in models.runs(frame_size or ANY_WORK_SIZE):
        if name in named and not frame_size:
            continue
        height, width = next(iter(shapes.values()))[-2:]
        stem = f"{name}_{width}x{height}" if name in named else name
        named.add(name)
        host_engine(models, name, backend)  # It refuses a damaged model in one line.
        model = with_static_shapes(models.onnx(name), shapes) if frame_size else models.onnx(name)
        yield f"{stem}.onnx", model
        yield f"{stem}.fp16.onnx", to_mixed_fp16(model)
