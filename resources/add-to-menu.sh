#!/bin/sh
# Put the mcgui in this folder into your desktop's menu. Run it again after moving the folder.
set -eu

here=$(cd "$(dirname "$0")" && pwd)
menu=${XDG_DATA_HOME:-$HOME/.local/share}/applications
# A desktop entry unescapes its command twice, and reads % as a placeholder.
quoted=$(printf '%s' "$here" | sed -e 's/[\\"`$]/\\&/g' -e 's/\\/\\\\/g' -e 's/%/%%/g')

mkdir -p "$menu"
{
    grep -v -e '^Exec=' -e '^Icon=' "$here/mcgui.desktop"
    printf 'Exec="%s/mcgui" %%f\nIcon=%s/mcgui.png\n' "$quoted" "$here"
} >"$menu/mcgui.desktop"
echo "Added $menu/mcgui.desktop"
