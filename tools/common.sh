# shellcheck shell=bash disable=SC2034
# Sourced by every script in tools/. Leaves it at the root of the checkout.
set -euo pipefail
shopt -s nullglob inherit_errexit
cd "$(dirname "${BASH_SOURCE[0]}")/.."

ROOT=$PWD
CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/horae
BUILD_PACKAGES=(build-essential libbsd-dev)
ENGINE_PACKAGES=(libpq-dev libsqlite3-dev)
BAZEL_PACKAGES=("${BUILD_PACKAGES[@]}" bazel-bootstrap bazel-skylib)
TEST_PACKAGES=("${BAZEL_PACKAGES[@]}" libcmocka-dev python3 tzdata)
# With what the tests of durable jobs, of horae-jobs and of the examples need.
ALL_TEST_PACKAGES=("${TEST_PACKAGES[@]}" "${ENGINE_PACKAGES[@]}" libcurl4-openssl-dev
    libmicrohttpd-dev pgbouncer postgresql prometheus)

read -ra FOLDERS < <(sed -n 's/^set(folders \(.*\))$/\1/p' CMakeLists.txt)
ENGINES=(sqlite postgres)
PUBLIC_HEADERS=(include/horae/*.h) INCLUDES=(-Iinclude)
for folder in "${FOLDERS[@]}" "${ENGINES[@]/#/store/}"; do
    PUBLIC_HEADERS+=("$folder"/include/horae/*.h)
    INCLUDES+=("-I$folder/include")
done
C_FLAGS=(-std=c11 -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -D_TIME_BITS=64 -fvisibility=hidden
    -iquote . -iquote bench/harness "${INCLUDES[@]}" -isystem /usr/include/postgresql)
mapfile -t WARNINGS < <(grep '^build ' .bazelrc | grep -oP -- '--c(only)?opt=\K-W\S+')
mapfile -t CXX_WARNINGS < <(grep '^build ' .bazelrc | grep -oP -- '--copt=\K-W\S+')

die() {
    echo "$*" >&2
    exit 1
}

as_root() {
    if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# Runs a command that installs packages, and lets it start no service. The tests start their own
# servers, and of Prometheus they want only promtool. A machine that has its own policy keeps it.
without_services() (
    local policy=/usr/sbin/policy-rc.d
    if [[ ! -e $policy ]]; then
        printf '#!/bin/sh\nexit 101\n' | as_root install /dev/stdin "$policy"
        trap 'as_root rm /usr/sbin/policy-rc.d' EXIT
    fi
    "$@"
)

# Installs the Debian packages named, unless they are all there.
need() {
    local installed apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
    installed=$(dpkg-query -Wf '${db:Status-Status}\n' "$@" 2>/dev/null) &&
        ! grep -qvx installed <<<"$installed" && return
    echo "Installing what is missing of: $*" >&2
    apt=(as_root "${apt[@]}")
    "${apt[@]}" update >&2
    local service=/etc/init.d/prometheus had_service=
    [[ ! -e $service ]] || had_service=true
    without_services "${apt[@]}" install -y --no-install-recommends "$@" >/dev/null
    [[ $had_service || ! -e $service ]] || as_root update-rc.d prometheus disable >&2
}

# Sets SCRATCH to an empty folder outside the checkout, which is removed on exit.
make_scratch() {
    SCRATCH=$(mktemp -d)
    trap 'rm -rf "$SCRATCH"' EXIT
}

# Lists the files, committed or new, that match the patterns.
project_files() {
    git ls-files --cached --others --exclude-standard -- "$@" | while read -r file; do
        [[ ! -e $file ]] || echo "$file"
    done
}

# Runs a command, and shows its output only if it fails.
quietly() {
    local output
    output=$("$@" 2>&1) || die "$output"$'\n'"failed: $*"
}

# Runs a command that must fail, and say why: refuses TEXT COMMAND...
refuses() {
    local output
    if output=$("${@:2}" 2>&1) || [[ $output != *"$1"* ]]; then
        die "$output"$'\n'"should have failed with '$1': ${*:2}"
    fi
}

# Builds the library as its users do: cmake_build SOURCE_FOLDER BUILD_FOLDER [CMAKE ARGS].
cmake_build() {
    quietly cmake -S "$1" -B "$2" "${@:3}"
    quietly cmake --build "$2" --parallel "$(nproc)"
}

# Installs an up-to-date build in $ROOT/build/prefix, and points pkg-config and the loader at it.
install_locally() {
    need "${BUILD_PACKAGES[@]}" "${ENGINE_PACKAGES[@]}" cmake pkg-config
    PREFIX=$ROOT/build/prefix
    rm -rf "$PREFIX"
    cmake_build . build/cmake -DCMAKE_INSTALL_LIBDIR=lib -DHORAE_SQLITE=ON -DHORAE_POSTGRES=ON
    quietly cmake --install build/cmake --prefix "$PREFIX"
    export PKG_CONFIG_PATH=$PREFIX/lib/pkgconfig LD_LIBRARY_PATH=$PREFIX/lib
}

# Makes a scratch folder for a user's project, with the README's program in it as main.c, and
# one for each engine as ENGINE.c.
make_consumer() {
    need python3
    make_scratch
    python3 tools/samples.py "$SCRATCH" README.md
    mv "$SCRATCH/README-1.c" "$SCRATCH/main.c"
    cp tools/consumers/{sqlite,postgres}.c "$SCRATCH"
}

# Runs a built program to its end: run_program DESCRIPTION COMMAND...
run_program() {
    quietly timeout 60 "${@:2}"
    echo "ok: $1"
}

# Runs the programs of make_consumer, and checks that none loads an engine that it did not ask for:
# run_consumers DESCRIPTION FOLDER
run_consumers() {
    local -A unwanted=([main]='libsqlite3|libpq' [sqlite]=libpq [postgres]=libsqlite3)
    local program libraries
    for program in main "${ENGINES[@]}"; do
        run_program "$1: $program" "$2/$program"
        libraries=$(ldd "$2/$program")
        ! grep -E "${unwanted[$program]}" <<<"$libraries" || die "$1: $program loads too much"
    done
}

# Builds those programs in the current folder, each with a plain cc line.
compile_consumers() {
    local engine
    pkg-config --cflags --libs horae | xargs cc main.c -o main
    for engine in "${ENGINES[@]}"; do
        pkg-config --cflags --libs "horae-$engine" | xargs cc "$engine.c" -o "$engine"
    done
}
