#!/usr/bin/env bash
# Usage: compress_test.sh COMPRESS
#
# Checks that zstd restores what the example compresses, and that each failure names its cause.

set -euo pipefail

compress=$(realpath "$1")
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"

die() {
	echo "$1" >&2
	exit 1
}

# round_trip FILE [COMMAND...]: COMMAND is put before the example's.
round_trip() {
	"${@:2}" "$compress" "$1" packed
	zstd -dcq packed | cmp - "$1"
}

# refuses MESSAGE ARGUMENT...
refuses() {
	local said

	said=$("$compress" "${@:2}" 2>&1) && die "Accepted: ${*:2}"
	[[ $said == "$1" ]] || die "Expected '$1', but got '$said'."
}

: >empty
echo hello >small
seq 1500000 >large # 11 blocks, no two alike
head -c $((4 << 20)) large >whole-blocks
head -c 1500000 /dev/urandom >noise

for file in large empty small whole-blocks noise; do
	round_trip "$file"
done

# On one CPU the ring has four blocks, so these go round it, and fill it exactly.
first_cpu=$(sed -n 's/^Cpus_allowed_list:\s*\([0-9]*\).*/\1/p' /proc/self/status)
round_trip large taskset -c "$first_cpu"
round_trip whole-blocks taskset -c "$first_cpu"

refuses 'Usage: compress INPUT OUTPUT' small
refuses 'compress: cannot open missing: No such file or directory' missing out
refuses 'compress: cannot read .: Is a directory' . out
refuses 'compress: cannot create missing/out: No such file or directory' small missing/out
refuses 'compress: cannot write ./small: It is the input' small ./small
[[ $(<small) == hello ]] || die 'The input was overwritten.'

# A small output fails only when it is closed, and a large one with blocks in flight.
refuses 'compress: cannot write /dev/full: No space left on device' small /dev/full
refuses 'compress: cannot write /dev/full: No space left on device' large /dev/full
(
	trap '' XFSZ
	ulimit -f 1200
	refuses 'compress: cannot write out: File too large' noise out
)
[[ ! -e out ]] || die 'A failure left its output behind.'
