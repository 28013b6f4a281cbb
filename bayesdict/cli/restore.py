"""``bayesdict denoise`` and ``bayesdict inpaint``: restore a picture, with a map of uncertainty."""

import argparse
import json
from pathlib import Path
from typing import Any

from bayesdict.cli.options import (
    add_command,
    add_json,
    add_seed,
    output_file,
    refuse_to_overwrite,
    tell,
    whole_number,
)


def add_parser(commands: Any) -> None:
    """Declare the two subcommands."""
    summary = "remove noise of an unknown level from a picture"
    denoise = add_command(commands, "denoise", summary, run)
    denoise.set_defaults(mask=None, action="denoised")
    inpaint = add_command(commands, "inpaint", "fill in the missing pixels of a picture", run)
    inpaint.set_defaults(action="inpainted")
    inpaint.add_argument(
        "--mask",
        type=Path,
        metavar="PICTURE",
        help="white where a pixel is missing, black elsewhere (default: the transparent pixels)",
    )
    for parser in denoise, inpaint:
        parser.add_argument(
            "picture", type=Path, metavar="PICTURE", help="grey or colour, of 8 or 16 bits"
        )
        parser.add_argument(
            "-o", "--output", type=output_file, metavar="FILE", help="default: beside the picture"
        )
        parser.add_argument(
            "--uncertainty",
            type=output_file,
            metavar="FILE",
            help="also write each pixel's standard deviation: .npy or .tif for the numbers, "
            ".png for a map with a colour bar",
        )
        parser.add_argument(
            "--sweeps", type=whole_number(2), metavar="N", help="Gibbs sweeps; more is slower"
        )
        parser.add_argument(
            "--overwrite", action="store_true", help="allow the output to replace the picture"
        )
        add_seed(parser)
        add_json(parser)


def run(arguments: argparse.Namespace) -> None:
    """Read, restore and write."""
    from bayesdict.image import denoise, files, inpaint

    source, map_path = arguments.picture, arguments.uncertainty
    picture = files.read_picture(source)
    output = arguments.output or files.name_beside(source, arguments.action, picture)
    if not arguments.overwrite:
        refuse_to_overwrite(output, source)
    refuse_to_overwrite(output, arguments.mask)
    refuse_to_overwrite(map_path, source, arguments.mask)
    files.check_outputs(picture, output, map_path)
    settings = {"random_state": arguments.seed, "verbose": True}
    settings |= {"n_sweeps": arguments.sweeps} if arguments.sweeps else {}
    if arguments.action == "denoised":
        result = denoise(picture.pixels, **settings)
    else:
        missing = files.missing_pixels(picture, arguments.mask)
        tell(f"Filling {missing.mean():.1%} of the picture.")
        result = inpaint(picture.pixels, missing, **settings)
    files.write_picture(output, picture._replace(pixels=result.image))
    if map_path:
        files.write_uncertainty(map_path, result.std)
        tell(f"Wrote the uncertainty to {map_path}")
    facts = {"output": str(output), "noise_std": result.noise_std}
    facts |= {"mean_uncertainty": float(result.std.mean())}
    noise = f"; the noise's standard deviation was {result.noise_std:.3g}"
    text = f"Wrote {output}{noise if arguments.action == 'denoised' else ''}"
    print(json.dumps(facts, indent=1) if arguments.json else text)
