# What the project's scripts share. Source it with $root set to the checkout.
# shellcheck shell=bash disable=SC2034

target_dir=${CARGO_TARGET_DIR:-${root:?}/target}

# Tools and images are slow to fetch and the same for every checkout, so they outlive `cargo clean`.
cache=${SOCMEM_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/socmem}
zig_version=0.15.2
zig_name=zig-$zig_version-libc-memcpy
zig=$cache/$zig_name/ziglang/zig

say() { printf '%s: %s\n' "${0##*/}" "$*" >&2; }

# fail STATUS MESSAGE: 2 for bad arguments, 1 for the rest.
fail() {
    say "${*:2}"
    exit "$1"
}

# choose_arch NAME: what this script builds for, and the scripts that it starts.
choose_arch() {
    case $1 in
    armv7) triple=armv7-unknown-linux-gnueabihf debian_arch=armhf oldest_glibc=2.15 ;;
    aarch64) triple=aarch64-unknown-linux-gnu debian_arch=arm64 oldest_glibc=2.17 ;;
    x86_64) triple=x86_64-unknown-linux-gnu debian_arch=amd64 oldest_glibc=2.17 ;;
    *) fail 2 "socmem cannot be built for ${1@Q}: choose armv7, aarch64 or x86_64" ;;
    esac
    export SOCMEM_ARCH=$1
    release_dir=$target_dir/$triple/release
    debian_sysroot=$cache/debian-rust-$1
}
choose_arch "${SOCMEM_ARCH:-armv7}"

socmem_version() { sed -n 's/^version = "\(.*\)"/\1/p' "$root/Cargo.toml"; }

as_root() {
    if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

apt_install() {
    as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get -qq -o DPkg::Lock::Timeout=600 install --no-install-recommends "$@"
}

# cached NAME COMMAND...: runs COMMAND DIR to fill $cache/NAME, once. A failure leaves no part behind.
cached() {
    local done=$cache/$1
    [[ -d $done ]] && return
    mkdir -p "$cache"
    (
        flock 9
        [[ -d $done ]] && exit
        rm -rf "$done.part"
        mkdir "$done.part"
        "${@:2}" "$done.part"
        mv "$done.part" "$done"
    ) 9>"$done.lock"
}
