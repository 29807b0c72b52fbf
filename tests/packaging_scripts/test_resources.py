import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from PySide6.QtGui import QImage

from bundle import ICON, RESOURCES
from icon import draw_icon


def test_the_packaged_icon_is_the_apps_own(qapp):
    drawn = draw_icon()
    stored = QImage(str(ICON)).convertToFormat(drawn.format())
    difference = np.frombuffer(drawn.constBits(), np.uint8).astype(int) - np.frombuffer(stored.constBits(), np.uint8)
    assert np.abs(difference).mean() < 0.1, "Run packaging/icon.py"


@pytest.mark.skipif(sys.platform != "linux", reason="Desktop entries are for Linux")
def test_the_menu_entry_points_into_the_folder(tmp_path):
    folder = tmp_path / "données 100% $5"
    shutil.copytree(RESOURCES, folder, ignore=shutil.ignore_patterns("*.png"))
    subprocess.run([folder / "add-to-menu.sh"], env=os.environ | {"XDG_DATA_HOME": str(tmp_path)}, check=True)
    lines = (tmp_path / "applications" / "mcgui.desktop").read_text("utf-8").splitlines()
    assert [line for line in lines if line.startswith(("Exec", "Icon"))] == [
        rf'Exec="{tmp_path}/données 100%% \\$5/mcgui" %f',
        f"Icon={folder}/mcgui.png",
    ]
