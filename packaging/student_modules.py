"""What students' files may import in the standalone build, which has no other Python to find modules in."""

STANDARD = (
    "abc", "argparse", "array", "bisect", "cmath", "collections", "collections.abc", "contextlib", "copy", "csv",
    "dataclasses", "datetime", "decimal", "enum", "fractions", "functools", "glob", "hashlib", "heapq", "io",
    "itertools", "json", "logging", "math", "numbers", "operator", "os", "pathlib", "pickle", "pprint", "queue",
    "random", "re", "statistics", "string", "struct", "textwrap", "time", "timeit", "types", "typing", "unittest",
    "warnings", "__future__", "base64", "concurrent.futures", "configparser", "gc", "gzip", "inspect",
    "multiprocessing", "multiprocessing.pool", "platform", "shelve", "shutil", "subprocess", "tempfile", "threading",
    "traceback", "uuid", "zipfile",
)  # fmt: skip
# Most are loaded only on first use, which PyInstaller cannot follow.
NUMPY = (
    "numpy", "numpy.char", "numpy.ctypeslib", "numpy.dtypes", "numpy.exceptions", "numpy.fft", "numpy.lib",
    "numpy.lib.recfunctions", "numpy.lib.stride_tricks", "numpy.linalg", "numpy.ma", "numpy.matlib",
    "numpy.polynomial", "numpy.random", "numpy.rec", "numpy.strings", "numpy.testing", "numpy.typing",
)  # fmt: skip
OTHERS = ("gymnasium", "matplotlib.animation", "matplotlib.pyplot", "mpl_toolkits.mplot3d", "tqdm", "tqdm.auto")
STUDENT_MODULES = (*STANDARD, *NUMPY, *OTHERS)
