"""Compile every .pyx file of the package. All other settings are in pyproject.toml."""

import multiprocessing
import os
import sys
from pathlib import Path

import numpy as np
from Cython.Build import cythonize
from setuptools import Extension, setup

WINDOWS = sys.platform == "win32"
NUMPY_CORE = Path(np.get_include()).parent
FLAGS = [] if WINDOWS else ["-O3", "-g0", "-fno-math-errno"]
# Cython's memoryview support, compiled once here and not in every module.
SHARED = "bayesdict.core._cython_support"

# Set here because a directive in a .pyx header does not reach the bodies in a .pxd.
DIRECTIVES = {
    "language_level": 3,
    "binding": True,
    "annotation_typing": False,
    "boundscheck": False,
    "wraparound": False,
    "initializedcheck": False,
    "cdivision": True,
    "cpow": True,
}


def extension(source: Path) -> Extension:
    """Link against NumPy's samplers, so that C and Python draw the same numbers."""
    return Extension(
        ".".join(source.with_suffix("").parts),
        [source.as_posix()],
        include_dirs=[np.get_include(), "bayesdict/core"],
        library_dirs=[str(NUMPY_CORE.parent / "random" / "lib"), str(NUMPY_CORE / "lib")],
        libraries=["npyrandom", "npymath"] + ([] if WINDOWS else ["m"]),
        define_macros=[("NPY_NO_DEPRECATED_API", "NPY_2_0_API_VERSION")],
        extra_compile_args=FLAGS,
        depends=[header.as_posix() for header in Path("bayesdict").rglob("*.h")],
    )


setup(
    ext_modules=cythonize(
        [extension(source) for source in sorted(Path("bayesdict").rglob("*.pyx"))]
        + [Extension(SHARED, [], extra_compile_args=FLAGS)],
        shared_utility_qualified_name=SHARED,
        compiler_directives=DIRECTIVES,
        build_dir="build/cython",
        # A worker that is not forked would run this file again.
        nthreads=os.cpu_count() if multiprocessing.get_start_method() == "fork" else 0,
    ),
    options={"build_ext": {"parallel": os.cpu_count()}},
)
