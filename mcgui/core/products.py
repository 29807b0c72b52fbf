"""Moved. This file goes when its last users have followed."""

from mcgui.jit.matmul import *  # noqa: F403
