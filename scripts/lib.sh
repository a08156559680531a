# shellcheck shell=bash
# shellcheck disable=SC2034  # The lists are for the scripts that source this file.
# What the scripts share. Sourcing it stops at the first error and moves to the top of the checkout.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# Debian packages, by what needs them.
LIBRARY_PACKAGES=(gcc libc6-dev meson ninja-build pkg-config libck-dev liburcu-dev)
BENCH_PACKAGES=(g++ libzstd-dev libconcurrentqueue-dev libtbb-dev libjetty9-java default-jdk-headless)
EXAMPLE_PACKAGES=(libhttp-parser-dev libuv1-dev libzstd-dev zstd)
TEST_PACKAGES=(g++ libzstd-dev libcriterion-dev spin curl wrk cmake doxygen git man-db gdb systemtap-sdt-dev
	relacy-dev)
CLANG_PACKAGES=(clang libclang-rt-dev llvm)

# install_packages PKG...: installs those that are missing, through sudo when not root.
install_packages() {
	local package missing=() apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)

	for package; do
		[[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
			missing+=("$package")
	done
	((${#missing[@]})) || return 0
	((EUID == 0)) || apt=(sudo "${apt[@]}")
	echo "Installing ${missing[*]}" >&2
	"${apt[@]}" update >&2
	"${apt[@]}" install --no-install-recommends "${missing[@]}" >&2
}

# unpack_promtool: takes it out of Debian's prometheus package, since installing that would start a server.
unpack_promtool() {
	local apt=(apt-get -qq -o DPkg::Lock::Timeout=300)

	PATH+=:$PWD/build-tools/usr/bin
	command -v promtool >/dev/null && return
	((EUID == 0)) || apt=(sudo "${apt[@]}")
	echo "Unpacking promtool" >&2
	mkdir -p build-tools
	"${apt[@]}" update >&2
	(cd build-tools && apt-get -qq download prometheus >&2 && dpkg -x prometheus_*.deb . && rm prometheus_*.deb)
}

# configure DIR [MESON_OPTION...]: sets a build directory up, or brings its options up to date.
configure() {
	local log again=()

	[[ -f $1/build.ninja ]] && again=(--reconfigure)
	log=$(meson setup "${again[@]}" "$@" 2>&1) || {
		echo "$log" >&2
		return 1
	}
	# Otherwise Ninja finds its own record out of date, and has Meson do it all again.
	ninja -C "$1" -t restat build.ninja
}

# configure_variant VARIANT: installs what a checked build needs, and sets it up in build-VARIANT.
configure_variant() {
	local cc=clang cxx=clang++ options
	# clang leaves a sanitizer's runtime out of shared libraries, and Meson would take that for an error.
	local sanitized=(-Db_lundef=false -Dbuildtype=debugoptimized -Db_lto=false)

	case $1 in
	gcc) cc=gcc cxx=g++ options=(-Dbench=true) ;;
	clang) options=(-Dbench=true) ;;
	asan) options=("${sanitized[@]}" "-Db_sanitize=address,undefined") ;;
	tsan) options=("${sanitized[@]}" -Db_sanitize=thread) ;;
	coverage)
		cc=gcc cxx=g++
		options=(-Dbuildtype=debugoptimized -Db_coverage=true -Dc_args=-fprofile-update=atomic)
		;;
	*)
		echo "Unknown variant '$1': choose gcc, clang, asan, tsan or coverage." >&2
		return 2
		;;
	esac
	install_packages "${LIBRARY_PACKAGES[@]}" "${TEST_PACKAGES[@]}" "${EXAMPLE_PACKAGES[@]}"
	unpack_promtool
	[[ $cc == gcc ]] || install_packages "${CLANG_PACKAGES[@]}"
	CC=$cc CXX=$cxx configure "build-$1" -Dwerror=true -Dtests=true -Dexamples=true "${options[@]}"
}

# usage: prints the comment at the top of the calling script.
usage() {
	sed -n '2,/^$/s/^# \?//p' "scripts/${0##*/}"
}
