"""The manual's pages and pictures, which every build carries inside the package."""

from pathlib import Path

from environment import ROOT


def manual_files() -> dict[Path, Path]:
    """Each file, by its place in a build."""
    paths = [*ROOT.glob("docs/**/*.md"), *ROOT.glob("resources/screenshots/*.png")]
    return {Path("mcgui", "manual", path.relative_to(ROOT)): path for path in paths}
