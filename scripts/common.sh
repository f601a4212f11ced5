# shellcheck shell=bash
# What the scripts share. It leaves the caller in the root of the checkout.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit 1

say() { printf '%s\n' "$*" >&2; }
die() {
    say "$0: $*"
    exit 1
}

as_root() { if ((EUID == 0)); then "$@"; else sudo "$@"; fi; }
is_installed() { dpkg-query -W -f '${Status}' "$1" 2>/dev/null | grep -q 'ok installed'; }

# Installs the Debian or Ubuntu packages that are missing. Of "a|b", either will do, and a is installed.
install_packages() {
    if ! command -v dpkg-query >/dev/null; then
        say "This is not Debian or Ubuntu, so nothing is installed for you. You need: $*"
        return
    fi
    local wanted missing=()
    for wanted in "$@"; do
        is_installed "${wanted%|*}" || is_installed "${wanted#*|}" || missing+=("${wanted%|*}")
    done
    ((${#missing[@]})) || return 0
    say "Installing ${missing[*]}"
    as_root apt-get update -qq
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

libraries=(libc6-dev liblo-dev libfftw3-dev libsndfile1-dev libsoxr-dev libyaml-dev libjansson-dev libpng-dev
    libmpg123-dev liblilv-dev libserd-dev libtiff-dev libcivetweb-dev libsystemd-dev libxxhash-dev libutf8proc-dev)
# The build can do without the rest.
optional_libraries=(libavahi-client-dev libexpat1-dev libzmq3-dev)
# Debian cannot hold libhdf5-dev for two architectures, so a cross build goes without these.
native_libraries=(libhdf5-dev libmatio-dev liblzf-dev)

# Either JACK will do: replacing the one that is there could break the machine's sound.
install_required_packages() {
    local jack=('libjack-jackd2-dev|libjack-dev' 'jackd2|jackd1')
    if is_installed libjack0; then jack=(libjack-dev jackd1); fi
    install_packages gcc g++ meson ninja-build pkg-config "${jack[@]}" liblo-tools "${libraries[@]}"
}

install_build_packages() {
    install_required_packages
    install_packages "${optional_libraries[@]}" "${native_libraries[@]}" libmysofa1 # the last for its KEMAR set
}

# build FOLDER [OPTION...]: sets the folder up with these meson options and compiles it, quietly unless it fails.
build() {
    local folder=$1 again=() log status=0
    shift
    say "Building $folder"
    [[ -f $folder/build.ninja ]] && again=(--reconfigure)
    log=$(meson setup "${again[@]}" "$folder" "$@" 2>&1 && meson compile -C "$folder" 2>&1) || status=$?
    ((status == 0)) || say "$log"
    return "$status"
}
