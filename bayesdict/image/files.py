"""Reading and writing pictures. Pillow would cut 16-bit colour to 8, so imagecodecs takes those."""

import io
import warnings
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import tifffile
from PIL import ExifTags, Image, ImageOps

from bayesdict.core.arrays import Flags
from bayesdict.core.checks import check_memory
from bayesdict.core.files import atomic_write, check_writable
from bayesdict.io.extras import import_for

READABLE = "PNG", "TIFF", "JPEG", "BMP", "WEBP", "GIF", "PPM"
TIFF, NUMBERS, DRAWINGS = (".tif", ".tiff"), (".npy", ".tif", ".tiff"), (".png", ".pdf", ".svg")
PREMULTIPLIED = tifffile.EXTRASAMPLE.ASSOCALPHA
WRITABLE = ".png", ".jpg", ".jpeg", ".bmp", *TIFF


class Picture(NamedTuple):
    """The pixels, upright, and the colour profile that goes with them."""

    pixels: np.ndarray
    profile: bytes | None = None


def read_picture(path: Path) -> Picture:
    """Raise ValueError unless the file is one whole picture."""
    content = path.read_bytes()
    try:
        with warnings.catch_warnings(action="ignore"):
            is_tiff = content[:4] in (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
            return (_read_tiff(content) if is_tiff else None) or _read_with_pillow(content)
    except (MemoryError, ImportError):
        raise
    except Image.UnidentifiedImageError:
        raise ValueError(f"{path} is not a picture in {', '.join(READABLE)} format.") from None
    except Exception as error:  # A damaged file can raise almost any kind.
        raise ValueError(f"Cannot read the picture {path}: {error}") from None


def _read_tiff(content: bytes) -> Picture | None:
    """Only what Pillow would not read whole."""
    with tifffile.TiffFile(io.BytesIO(content)) as tiff:
        page: Any = tiff.pages[0]
        n_pages = sum(not each.aspage().is_reduced for each in tiff.pages)
        if n_pages > 1 or tiff.series[0].size > page.size:
            raise ValueError("it holds several pictures; save them one to a file.")
        if 0 in page.extrasamples or len(page.extrasamples) > 1:
            raise ValueError("it has bands other than grey, colour and alpha.")
        if page.dtype in ("bool", "uint8") and page.extrasamples != (PREMULTIPLIED,):
            return None
        if page.photometric not in (1, 2):
            raise ValueError(f"beyond 8 bits it must be grey or RGB, not {page.photometric.name}.")
        if page.compression != tifffile.COMPRESSION.NONE or page.bitspersample % 8:
            import_for("This compressed TIFF", "imagecodecs")  # tifffile decodes with it.
        check_memory(page.nbytes, "The picture", "Work on it in parts.")
        pixels = np.moveaxis(page.asarray(), 0, -1) if page.axes[0] == "S" else page.asarray()
        if page.extrasamples == (PREMULTIPLIED,):
            _divide_by_alpha(pixels)
        return Picture(_upright(pixels, page.tags.valueof("Orientation", 1)), page.iccprofile)


def _divide_by_alpha(pixels: np.ndarray) -> None:
    colour, alpha = pixels[..., :-1], pixels[..., -1:].astype(float)
    if pixels.dtype.kind == "f":
        colour /= np.where(alpha > 0, alpha, 1)
    else:
        opaque = np.iinfo(pixels.dtype).max
        colour[...] = np.minimum(float(opaque) * colour / alpha.clip(1), opaque)


def _upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    """TIFF's eight orientations: four mirrorings, each with or without a transposition."""
    if orientation not in range(2, 9):
        return pixels
    turned = pixels.swapaxes(0, 1) if orientation > 4 else pixels
    return np.flip(turned, [(), (1,), (0, 1), (0,)][(orientation - 1) % 4])


def _read_with_pillow(content: bytes) -> Picture:
    image: Any = Image.open(io.BytesIO(content), formats=READABLE)
    if image.format in ("PNG", "GIF", "WEBP") and getattr(image, "n_frames", 1) > 1:
        raise ValueError("it is an animation; save its frames one to a file.")
    profile = None if image.mode == "CMYK" else image.info.get("icc_profile")
    if image.format == "PNG" and content[24] == 16:  # The bit depth, in the file's header.
        orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
        pixels = import_for("A 16-bit PNG", "imagecodecs").png_decode(content)
        return Picture(_upright(pixels, orientation), profile)
    if image.format == "PPM" and image.mode == "RGB":
        brightest = image.tile[0][3][-1]
        if isinstance(brightest, int) and brightest > 255:
            raise ValueError("colour of more than 8 bits needs PNG or TIFF.")
    image = ImageOps.exif_transpose(image)
    if image.mode.startswith("I"):
        return Picture(np.array(image).astype(np.uint16), profile)
    mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
    if image.mode != "F":
        image = image.convert(mode + "A" * image.has_transparency_data)
    return Picture(np.array(image), profile)


def missing_pixels(picture: Picture, mask_path: Path | None) -> Flags:
    """The pixels to fill: the mask's white ones, or else the picture's transparent or NaN ones."""
    pixels = picture.pixels
    if mask_path is not None:
        mask = np.atleast_3d(read_picture(mask_path).pixels)
        if mask.shape[:2] != pixels.shape[:2]:
            raise ValueError(f"The mask is {_size(mask)}, but the picture is {_size(pixels)}.")
        brightness = mask[..., : 3 if mask.shape[2] > 2 else 1].max(axis=2)
        if _has_alpha(mask):
            brightness = brightness * (mask[..., -1] > mask[..., -1].max() / 2)
        if not brightness.any():
            raise ValueError(f"{mask_path} is all black; white marks the pixels to fill.")
        return brightness > brightness.max() / 2
    missing = np.isnan(pixels)
    if _has_alpha(pixels):
        missing |= pixels[..., -1:] == 0
    if not missing.any():
        raise ValueError("No pixel is transparent or NaN. Mark those to fill with --mask.")
    return missing


def _has_alpha(pixels: np.ndarray) -> bool:
    return pixels.shape[2:] in ((2,), (4,))


def _is_16_bit_colour(pixels: np.ndarray) -> bool:
    return pixels.dtype == np.uint16 and pixels.ndim == 3


def _size(pixels: np.ndarray) -> str:
    return f"{pixels.shape[1]} wide and {pixels.shape[0]} high"


def name_beside(source: Path, action: str, picture: Picture) -> Path:
    """The default output, in a format that loses nothing."""
    suffix = source.suffix if source.suffix.lower() in TIFF else _lossless_suffix(picture.pixels)
    return source.with_name(f"{source.stem}-{action}{suffix}")


def _lossless_suffix(pixels: np.ndarray) -> str:
    return ".png" if pixels.dtype in ("uint8", "uint16") else ".tif"


def check_outputs(picture: Picture, output: Path, uncertainty: Path | None) -> None:
    """Refuse now, and not after a long run, what could not be written."""
    pixels, suffix = np.atleast_3d(picture.pixels), output.suffix.lower()
    if suffix not in WRITABLE:
        raise ValueError(f"{output} must end in one of {', '.join(WRITABLE)}.")
    is_plain = pixels.dtype == "uint8" and not _has_alpha(pixels)
    if not (is_plain or suffix in (*TIFF, _lossless_suffix(pixels))):
        raise ValueError(
            f"A {suffix} file cannot hold {pixels.shape[2]} channels of {pixels.dtype}; use .tif."
        )
    if suffix == ".png" and _is_16_bit_colour(picture.pixels):
        import_for("A 16-bit PNG", "imagecodecs")
    check_writable(output)
    if uncertainty is not None:
        if uncertainty.suffix.lower() not in NUMBERS + DRAWINGS:
            raise ValueError(f"{uncertainty} must end in one of {', '.join(NUMBERS + DRAWINGS)}.")
        if uncertainty.resolve() == output.resolve():
            raise ValueError("The picture and its uncertainty need different names.")
        check_writable(uncertainty)


def write_picture(path: Path, picture: Picture) -> None:
    """Write it whole or not at all, in the format that the name asks for."""
    (pixels, profile), suffix = picture, path.suffix.lower()
    with atomic_write(path) as file:
        if suffix in TIFF:
            _write_tiff(file, picture)
        elif _is_16_bit_colour(pixels):
            imagecodecs = import_for("A 16-bit PNG", "imagecodecs")
            file.write(imagecodecs.png_encode(np.ascontiguousarray(pixels)))
        else:
            kind_name = Image.registered_extensions()[suffix]
            Image.fromarray(pixels).save(file, kind_name, icc_profile=profile, quality=95)


def _write_tiff(file: BinaryIO, picture: Picture) -> None:
    pixels = picture.pixels
    tifffile.imwrite(
        file,
        pixels,
        photometric="rgb" if pixels.shape[2:] >= (3,) else "minisblack",
        extrasamples=["unassalpha"] if _has_alpha(pixels) else None,
        iccprofile=picture.profile,
    )


def write_uncertainty(path: Path, std: np.ndarray) -> None:
    """The standard deviations as numbers, or as a map of each pixel's largest."""
    from matplotlib.figure import Figure

    suffix = path.suffix.lower()
    with atomic_write(path) as file:
        if suffix == ".npy":
            np.save(file, std)
        elif suffix in TIFF:
            _write_tiff(file, Picture(std))
        else:
            figure = Figure(figsize=(7, 5.5), layout="compressed")
            ax = figure.subplots()
            shown = ax.imshow(np.atleast_3d(std).max(axis=2), vmin=0)
            ax.set(xlabel="column", ylabel="row")
            figure.colorbar(shown, label="posterior standard deviation")
            figure.savefig(file, format=suffix[1:], dpi=150)
