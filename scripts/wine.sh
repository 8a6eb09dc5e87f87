# shellcheck shell=bash
# Sourced: makes Windows CPython under Wine, with what gdfs needs, and defines `windows` to run programs there.
# It is kept in $GDFS_WINE (about 2 GB), and made again when the dependencies or this file change.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

home=${GDFS_WINE:-${XDG_CACHE_HOME:-$HOME/.cache}/gdfs-wine}
version=3.12
python=$home/python/python.exe
export WINEPREFIX=$home/prefix WINEDEBUG=-all PYTHONDONTWRITEBYTECODE=
# Wine's own C runtime lacks functions that NumPy calls. The rest would ask for downloads, make menus,
# or be asked about the drive at each stat.
export WINEDLLOVERRIDES="ucrtbase=n,b;mscoree,mshtml,winemenubuilder.exe,winedevice.exe="
unset DISPLAY WAYLAND_DISPLAY PYTHONPATH PYTHONHOME

fail() {
    echo "$0: $1" >&2
    exit 1
}

# Python under Wine cannot take a file for its output, so it is given a pipe.
windows() {
    wine "$@" </dev/null 2>&1 9>&- | cat
}

# A list from setup.cfg, by its section and key.
listed() {
    python3 -c 'import configparser, sys
(setup := configparser.ConfigParser()).read("setup.cfg")
print(setup.get(*sys.argv[1:]))' "$@"
}

requirements() {
    listed options install_requires
    printf '%s\n' pytest pytest-timeout pytest-xdist pyinstaller
    # pip goes by this machine's markers, so what only Windows needs is named too.
    printf '%s\n' colorama pefile pywin32-ctypes
}

make_python() {
    command -v micromamba >/dev/null || fail "install micromamba, the small conda client, and put it on the PATH"
    local work=$home/work packages=$home/python/Lib/site-packages
    rm -rf "$home/python" "$work"
    micromamba create --quiet --yes --root-prefix "$work/mamba" --prefix "$home/python" --platform win-64 \
        --override-channels --channel conda-forge "python=$version" ucrt
    python3 -m venv "$work/pip"
    requirements >"$work/requirements"
    "$work/pip/bin/pip" wheel --quiet --no-deps --wheel-dir "$work/wheels" fusepy # it publishes no wheel
    "$work/pip/bin/pip" install --quiet --no-compile --upgrade --target "$packages" --find-links "$work/wheels" \
        --platform win_amd64 --python-version "$version" --only-binary :all: --requirement "$work/requirements"
    # Python calls these two if they are there, and Wine 8 has only stubs behind them.
    rm "$home/python/DLLs/_wmi.pyd"
    echo 'import _winapi; del _winapi.CopyFile2' >"$packages/wine.pth"
    rm -rf "$work"
}

command -v wine >/dev/null || fail "install Wine (Debian, Ubuntu: sudo apt install wine wine64)"
mkdir -p "$home"
exec 9>"$home/lock"
flock 9 # two runs would end each other's Wine server
trap 'wineserver --kill 2>/dev/null || true; wineserver --wait' EXIT

recipe=$({ requirements; declare -f make_python; } | sha256sum)
if [[ $recipe != "$(cat "$home/recipe" 2>/dev/null)" ]]; then
    echo "Making Windows Python in $home"
    rm -f "$home/recipe"
    make_python
    windows wineboot --init >/dev/null
    windows winecfg -v win10 >/dev/null
    echo "$recipe" >"$home/recipe"
fi
WINEPATH="Z:$home/python/Library/bin"
export WINEPATH
