# shellcheck shell=bash
# Sourced by the other scripts. Installs only what is missing, and puts the project's .venv on PATH.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
PATH=$PATH:/usr/sbin:/sbin:/usr/games # Debian keeps ldconfig and Dolphin off some users' PATH

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

is_present() {
    case $1 in
        lib*.so.*) ldconfig -p | grep -F "$1 " >/dev/null ;;
        /*) [ -e "$1" ] ;;
        venv) python3 -c 'import ensurepip' 2>/dev/null ;;
        *) command -v "$1" >/dev/null ;;
    esac
}

# Each argument is WHAT:DEBIAN:FEDORA, a program, a library or a file, and the packages that bring it.
need() {
    local debian=() fedora=() wanted what in_debian in_fedora
    for wanted in "$@"; do
        IFS=: read -r what in_debian in_fedora <<<"$wanted"
        if ! is_present "$what"; then
            debian+=("$in_debian")
            fedora+=("${in_fedora:-$in_debian}")
        fi
    done
    [ ${#debian[@]} -gt 0 ] || return 0
    if command -v apt-get >/dev/null; then
        echo "Installing ${debian[*]}"
        as_root apt-get update -qq
        as_root env DEBIAN_FRONTEND=noninteractive \
            apt-get install -y -qq --no-install-recommends "${debian[@]}" >/dev/null
    elif command -v dnf >/dev/null; then
        as_root dnf install -y "${fedora[@]}"
    else
        echo "Install your system's equivalents of these Debian packages: ${debian[*]}" >&2
        exit 1
    fi
}

# The arguments, if any, are extras from setup.cfg.
install_gdfs() {
    need venv:python3-venv:python3 fusermount3:fuse3 libfuse.so.2:libfuse2:fuse-libs
    [ -x .venv/bin/pip ] || python3 -m venv .venv
    local extra stamp
    for extra in "" "$@"; do
        stamp=.venv/installed${extra:+-$extra}
        if ! cmp -s setup.cfg "$stamp"; then
            echo "Installing gdfs${extra:+[$extra]} into .venv"
            .venv/bin/pip install --quiet --disable-pip-version-check --editable ".${extra:+[$extra]}"
            cp setup.cfg "$stamp"
        fi
    done
    .venv/bin/python -m compileall -q gdfs # as any install but an editable one does
    PATH=$PWD/.venv/bin:$PATH
}

# Makes .venv/$1 from conda-forge's package $2, unless it is there.
install_conda() {
    [ ! -d ".venv/$1" ] || return 0
    if ! command -v micromamba >/dev/null; then
        echo "Install micromamba, the small conda client, and put it on the PATH" >&2
        exit 1
    fi
    echo "Installing $2 into .venv/$1"
    micromamba create --quiet --yes --prefix "$PWD/.venv/$1" --override-channels --channel conda-forge "$2" ||
        { rm -rf ".venv/$1"; exit 1; }
}

# Current Blender, as a module. It needs its own versions of Python and NumPy.
install_bpy() {
    local python=python3.11
    if ! "$python" -c 'import ensurepip' 2>/dev/null; then
        install_conda python3.11 python=3.11
        python=.venv/python3.11/bin/python
    fi
    echo "Installing bpy into .venv/bpy"
    "$python" -m venv .venv/bpy
    .venv/bpy/bin/pip install --quiet --disable-pip-version-check bpy==5.0.1
}
