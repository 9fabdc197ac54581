# shellcheck shell=bash
# Sourced by tools/quickstart, tools/check and .ci/run: installs packages and
# builds. Afterwards the current folder is the top of the repository.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# Prints the packages in the list file $1 that are not installed. One release may
# have a package that in another is a part of a larger one, which "provides" it.
missing_packages() {
  local package present
  present=$(dpkg-query -W -f '${db:Status-Status} ${Package} ${Provides}\n' |
    sed -n 's/^installed //p' | tr -s ', ' '\n')
  for package in $(sed -e '1s/^\xef\xbb\xbf//' -e 's/#.*//' "$1" | tr -d '\r'); do
    grep -qxF -- "$package" <<<"$present" || echo "$package"
  done
}

# Installs what the list file $1 names, as root or through sudo.
install_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "mvx: this system has no apt; going on as if it had the packages in $1" >&2
    return
  fi
  local missing as_root=()
  mapfile -t missing < <(missing_packages "$1")
  [ "${#missing[@]}" -eq 0 ] && return

  if [ "$(id -u)" -ne 0 ]; then
    as_root=(sudo)
    if ! command -v sudo >/dev/null ||
      ! { sudo -n true 2>/dev/null || { [ -t 0 ] && sudo -v; }; }; then
      echo "mvx: some packages are missing. As root, run:" >&2
      echo "  apt-get install ${missing[*]}" >&2
      exit 1
    fi
  fi
  echo "== Installing ${missing[*]}"
  # One unreachable repository fails the update, yet ours may have come through.
  "${as_root[@]}" apt-get -q update || true
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get -q install -y --no-install-recommends "${missing[@]}"
}

# Builds the given targets, or everything, into build/.
build() {
  install_packages tools/packages.txt
  echo "== Building"
  [ -f build/build.ninja ] || cmake -G Ninja -S . -B build
  ninja -C build -j "$(nproc)" "$@"
}
