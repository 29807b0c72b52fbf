"""Build the standalone executable dist/mcgui/mcgui and an archive of its folder, setting up all that this needs."""

import argparse

import supported_python  # noqa: F401
from bundle import build

argparse.ArgumentParser(description=__doc__).parse_args()
build()
