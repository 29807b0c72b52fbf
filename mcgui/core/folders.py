"""Moved. This file goes when its last users have followed."""

import sys

from mcgui import folders
from mcgui.folders import *  # noqa: F403

sys.modules[__name__] = folders
