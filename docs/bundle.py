"""Pack what a class is given: the student edition, notebooks, starters and the package.

Usage: python docs/bundle.py docs/_build/student docs/_build/bayesdict-course.zip
"""

import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZIP_DEFLATED, ZipFile

from check_student_edition import leaks, telltales

ROOT = Path(__file__).parents[1]
BUILD_FILES = "pyproject.toml", "setup.py", "README.md", "LICENSE"
SOURCE_SUFFIXES = ".py", ".pyx", ".pxd", ".h", ".bug", ".typed"
README = """\
The bayesdict course

1. With Python 3.11 or later, make an environment in this folder, and install the package there.
   On Windows the second line is .venv\\Scripts\\activate

       python3 -m venv .venv
       source .venv/bin/activate
       pip install {wheel}

   If pip says that this wheel does not suit your computer, build the package yourself. That takes
   a few minutes. With no C compiler it still serves for the exercises, but some notebooks crawl.

       pip install bayesdict.zip

2. Open site/course/index.html in a browser. It leads to the slides, the chapters and the
   exercises, and needs no network.

3. The exercises' files are in starters. Fill one in, and then run it:

       python starters/ex03_starter.py

4. The tutorials are in notebooks. To open one you need Jupyter
   (pip install notebook), or Colab, where you upload bayesdict.zip beside it.
"""


def pack_source(path: Path) -> None:
    """The package and what builds it, with no docs, tests or tutorials."""
    modules = [each for each in (ROOT / "bayesdict").rglob("*") if each.suffix in SOURCE_SUFFIXES]
    with ZipFile(path, "w", ZIP_DEFLATED) as archive:
        for file in [*(ROOT / name for name in BUILD_FILES), *modules]:
            archive.write(file, "bayesdict-source" / file.relative_to(ROOT))


def fill(folder: Path, site: Path) -> None:
    """Put the bundle's files in a new folder."""
    shutil.copytree(site, folder / "site")
    for name, pattern in {"notebooks": "*.ipynb", "starters": "*_starter.py"}.items():
        (folder / name).mkdir()
        for path in (site / "_downloads").rglob(pattern):
            shutil.copy(path, folder / name)
    pack_source(source := folder / "bayesdict.zip")
    pip = sys.executable, "-m", "pip"
    subprocess.run([*pip, "wheel", "-q", "--no-deps", "-w", folder, source], check=True)
    (wheel,) = folder.glob("*.whl")
    (folder / "README.txt").write_text(README.format(wheel=wheel.name), encoding="utf-8")


def main(site: Path, bundle: Path) -> list[str]:
    """Write the bundle, unless it would leak. Return the leaks."""
    bundle.unlink(missing_ok=True)
    with TemporaryDirectory() as scratch:
        fill(folder := Path(scratch, bundle.stem), site)
        if not (faults := leaks(folder.rglob("*"), telltales())):
            shutil.make_archive(str(bundle.with_suffix("")), "zip", scratch)
            print(f"Wrote {bundle}")
    return faults


if __name__ == "__main__":
    sys.exit("\n".join(main(*map(Path, sys.argv[1:]))) or None)
