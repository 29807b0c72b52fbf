"""What students' files may import in the standalone build, which has no other Python to find modules in."""

STANDARD = (
    "abc", "argparse", "array", "bisect", "cmath", "collections", "collections.abc", "contextlib", "copy", "csv",
    "dataclasses", "datetime", "decimal", "enum", "fractions", "functools", "glob", "hashlib", "heapq", "io",
    "itertools", "json", "logging", "math", "numbers", "operator", "os", "pathlib", "pickle", "pprint", "queue",
    "random", "re", "statistics", "string", "struct", "textwrap", "time", "timeit", "types", "typing", "unittest",
    "warnings", "__future__",
)  # fmt: skip
# Most are loaded only on first use, which PyInstaller cannot follow.
NUMPY = (
    "numpy", "numpy.char", "numpy.ctypeslib", "numpy.dtypes", "numpy.exceptions", "numpy.fft", "numpy.lib",
    "numpy.lib.recfunctions", "numpy.lib.stride_tricks", "numpy.linalg", "numpy.ma", "numpy.matlib",
    "numpy.polynomial", "numpy.random", "numpy.rec", "numpy.strings", "numpy.testing", "numpy.typing",
)  # fmt: skip
STUDENT_MODULES = (*STANDARD, *NUMPY, "matplotlib.pyplot")
