"""`uav-mod eval`: scores the output of `uav-mod detect` against labels."""

import argparse
import glob
from contextlib import nullcontext
from pathlib import Path

from tqdm import tqdm

from uav_mod.errors import InputError
from uav_mod.evaluation.clips import Clip, ClipOptions, ClipScore, clip_name, pair_folders, score_clip
from uav_mod.evaluation.masks import MASK_VALUES
from uav_mod.evaluation.pictures import worst_pictures
from uav_mod.evaluation.report import as_json, as_table, summarise
from uav_mod.io.output_folder import OutputFolder

SCORES = "scores.json"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("labels", type=Path, help="A MOTChallenge file, a folder of masks or LabelMe files, or a folder of clips.")
    add("results", type=Path, help="What detect wrote; for several clips, a folder with one such folder for each.")
    add("--json", action="store_true", help="Print JSON instead of the table.")
    add("--out", type=Path, metavar="DIR", help="A folder for scores.json and pictures of the worst frames.")
    add("--overwrite", action="store_true", help="Replace what an earlier eval wrote in DIR.")
    add("--worst", type=count, default=5, metavar="N", help="Pictures per clip. Default: %(default)s.")
    add("--input", type=Path, help="The footage that was labelled; for several clips, a folder of them by name.")
    add("--warm-up", type=count, metavar="N", help="First frames left out. Default: 10, or as the clip's kind has it.")
    add("--iou", type=share, metavar="X", help="The overlap that a hit needs. Default: 0.5, or the kind's.")
    add("--mask-values", choices=MASK_VALUES, default="auto", help="What the values in label masks stand for.")
    add("--frames", choices=("auto", "all", "labelled"), default="auto", help="Which frames a MOT file covers.")
    add("--first-number", type=count, metavar="N", help="The number that the first frame's label file would have.")
    add("--partial", action="store_true", help="Leave out the clips that have no results.")


def count(text: str) -> int:
    if (value := int(text)) < 0:
        raise ValueError(text)
    return value


def share(text: str) -> float:
    if not 0 < (value := float(text)) < 1:
        raise ValueError(text)
    return value


def run(args: argparse.Namespace) -> int:
    pairs = pair_folders(args.labels, args.results, args.partial)
    patterns = [SCORES, *(f"{glob.escape(clip_name(labels))}/*_frame_*.jpg" for labels, _ in pairs)]
    with OutputFolder(args.out, "eval", patterns, overwrite=args.overwrite) if args.out else nullcontext() as folder:
        rows = summarise([evaluate(labels, results, args, folder) for labels, results in pairs])
        print(as_json(rows) if args.json else as_table(rows))
        if folder:
            folder.write(SCORES, f"{as_json(rows)}\n".encode())
    return 0


def evaluate(labels: Path, results: Path, args: argparse.Namespace, folder: OutputFolder | None) -> ClipScore:
    options = ClipOptions(args.frames, args.warm_up, args.iou, args.first_number, args.mask_values)
    clip = Clip(labels, results, find_footage(labels, args), options)
    with tqdm(clip.frames(), clip.name, unit="frame", leave=False, disable=None) as frames:
        score = score_clip(clip, frames, args.worst)
    if folder:
        for name, jpeg in worst_pictures(clip, score.worst_frames):
            folder.write(f"{clip.name}/{name}", jpeg)
    return score


def find_footage(labels: Path, args: argparse.Namespace) -> Path | None:
    if args.input and not args.input.exists():
        raise InputError(f"{args.input} does not exist")
    if not args.input or labels == args.labels:
        return args.input
    for entry in sorted(args.input.iterdir()):
        if labels.name in (entry.name, entry.stem):
            return entry
    raise InputError(f"{args.input} has no footage named {labels.name}")
