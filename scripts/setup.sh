# Sourced by the other scripts: installs whatever is missing, and is quick when nothing is.
# shellcheck shell=bash

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
VENV=$ROOT/.venv

say() { echo "roadie: $*" >&2; }
fail() { say "$*"; exit 1; }
has() { command -v "$1" >/dev/null; }

as_root() {
  if [ "$(id -u)" = 0 ]; then "$@"
  elif has sudo; then sudo "$@"
  else fail "run this as root, then try again: $*"
  fi
}

update_apt() {
  [ -n "${APT_IS_FRESH:-}" ] || as_root apt-get update -qq >&2
  APT_IS_FRESH=1
}

install_packages() {
  say "installing $*"
  if has apt-get; then
    update_apt
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >/dev/null
  elif has brew; then
    brew install "$@" >&2
  else
    fail "this system has neither apt nor Homebrew. Install these with its package manager, then try again: $*"
  fi
}

# Each argument is PROGRAM:APT_PACKAGE:BREW_PACKAGE. An empty package means that the system can do without.
need_programs() {
  local entry program apt brew missing=()
  for entry in "$@"; do
    IFS=: read -r program apt brew <<<"$entry"
    has "$program" && continue
    if [ "$(uname)" = Darwin ]; then missing+=(${brew:+"$brew"}); else missing+=(${apt:+"$apt"}); fi
  done
  [ ${#missing[@]} = 0 ] || install_packages "${missing[@]}"
}

# Installing such a package with apt would also start a service, so its programs are unpacked into .venv.
need_server_program() {
  has "$1" && return
  has apt-get || { install_packages "$1"; return; }
  say "unpacking $1 into .venv"
  update_apt
  local folder
  folder=$(mktemp -d)
  if (cd "$folder" && apt-get download -qq "$1" 2>/dev/null && dpkg-deb --extract ./*.deb .); then
    cp "$folder"/usr/bin/* "$VENV/bin/"
  else
    say "this system has no $1 package, so the tests that need it can't run"
  fi
  rm -rf "$folder"
}

find_python() {
  local name
  # The system's own build is optimised, where pyenv's by default is not.
  for name in /usr/bin/python3 python3 python3.14 python3.13 python3.12 python3.11; do
    if has $name && $name -c 'import sys, ensurepip; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
      echo $name
      return
    fi
  done
  return 1
}

need_python() {
  find_python >/dev/null && return
  if has apt-get; then
    install_packages python3 python3-venv
    # Ubuntu 22.04's own Python is too old.
    find_python >/dev/null || install_packages python3.11-venv
  else
    install_packages python3
  fi
  find_python >/dev/null || fail "Python 3.11 or later is needed, with its venv module"
}

install_roadie() {
  local stamp="$VENV/installed$1.toml"
  cmp -s "$ROOT/pyproject.toml" "$stamp" && return
  say "installing Roadie into .venv"
  "$VENV/bin/pip" install --quiet --disable-pip-version-check --editable "$ROOT$1" >&2
  cp "$ROOT/pyproject.toml" "$stamp"
}

# The first argument is pip's list of extras, such as "[dev]", or empty. Any others are for `need_programs`.
need_roadie() {
  if [ ! -x "$VENV/bin/pip" ]; then
    need_python
    "$(find_python)" -m venv "$VENV"
  fi
  # pip and the system's package manager each use one core.
  install_roadie "${1:-}" &
  need_programs redis-server:redis-server:redis ffmpeg:ffmpeg: openssl:openssl:openssl "${@:2}"
  wait $!
  # Homebrew's plain ffmpeg can't draw words, and the one that can is not put on the PATH.
  if [ "$(uname)" = Darwin ] && ! ffmpeg -hide_banner -filters 2>/dev/null | grep " subtitles " >/dev/null; then
    install_packages ffmpeg-full
    ln -sf "$(brew --prefix ffmpeg-full)"/bin/ff{mpeg,probe} "$VENV/bin/"
  fi
  export PATH="$VENV/bin:$PATH"
}
