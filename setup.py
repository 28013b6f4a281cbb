"""Compile every .pyx file of the package, or none if there is no C compiler.

With BAYESDICT_REQUIRE_COMPILED=1 a missing compiler is an error. All other settings are in
pyproject.toml.
"""

import multiprocessing
import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from Cython.Build import cythonize
from setuptools import Distribution, Extension, setup
from setuptools.errors import BaseError, CCompilerError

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
    headers = [*Path("bayesdict/core").glob("*.h"), *source.parent.glob("*.h")]
    return Extension(
        ".".join(source.with_suffix("").parts),
        [source.as_posix()],
        include_dirs=[np.get_include(), "bayesdict/core"],
        library_dirs=[str(NUMPY_CORE.parent / "random" / "lib"), str(NUMPY_CORE / "lib")],
        libraries=["npyrandom", "npymath"] + ([] if WINDOWS else ["m"]),
        define_macros=[("NPY_NO_DEPRECATED_API", "NPY_2_0_API_VERSION")],
        extra_compile_args=FLAGS,
        depends=[header.as_posix() for header in headers],
    )


def has_compiler() -> bool:
    """Whether an empty extension builds. If so, an error in ours is a fault, and must show."""
    with TemporaryDirectory() as folder:
        source = Path(folder, "probe.c")
        source.write_text("#include <Python.h>\nPyMODINIT_FUNC PyInit_probe(void) { return 0; }\n")
        probe = Distribution({"ext_modules": [Extension("probe", [str(source)])]})
        command = probe.get_command_obj("build_ext")
        command.build_lib = command.build_temp = folder
        try:
            probe.run_command("build_ext")
        except (BaseError, CCompilerError, OSError):
            return False
    return True


def extensions() -> list[Extension]:
    """Every extension, translated to C."""
    return cythonize(
        [extension(source) for source in sorted(Path("bayesdict").rglob("*.pyx"))]
        + [Extension(SHARED, [], extra_compile_args=FLAGS)],
        shared_utility_qualified_name=SHARED,
        compiler_directives=DIRECTIVES,
        build_dir="build/cython",
        # A worker that is not forked would run this file again.
        nthreads=os.cpu_count() if multiprocessing.get_start_method() == "fork" else 0,
    )


if has_compiler():
    setup(ext_modules=extensions(), options={"build_ext": {"parallel": os.cpu_count()}})
elif os.environ.get("BAYESDICT_REQUIRE_COMPILED") == "1":
    sys.exit("The compiled build needs a C compiler and Python's headers, and found none.")
else:
    setup()
