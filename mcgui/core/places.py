"""Moved. This file goes when its last users have followed."""

from mcgui.jit.sparse_ops import *  # noqa: F403
