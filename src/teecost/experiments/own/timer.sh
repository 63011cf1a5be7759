# shellcheck shell=sh
# `pyperf command` for a host without Python. $1 is the command. As there, its output is dropped,
# the loops double until a value takes 100 ms, one value warms up, and three count.
# Each value is printed as LOOPS NANOSECONDS.
#
# A command that changes its folder or leaves a process may do less the second time. So its first
# execution is its only one, and is printed as `once NANOSECONDS`.
value() {
    left=$loops
    start=$(date +%s%N)
    while [ "$left" -gt 0 ]; do
        /bin/sh -ec "$1" </dev/null >"$output" || exit
        left=$((left - 1))
    done
    took=$(($(date +%s%N) - start))
}
listing() { find . -type d -print -o -printf '%p %s %T@\n' | sha256sum; }
disk_bytes() { sed -n 's/^read_bytes: //p' /proc/$$/io 2>/dev/null; }
# The run's supervisor adopts what a command leaves behind, and ends it with the run.
adopted() { grep -l "^PPid:[[:space:]]*$PPID\$" /proc/[0-9]*/status 2>/dev/null; }

loops=1 output=/dev/null
case $1 in *make* | *ninja*) output=$(readlink /proc/$$/fd/2).build ;; esac
before=$(listing; adopted) read_before=$(disk_bytes)
value "$1"
first=$took read_after=$(disk_bytes)
# A pipeline has the status of its last part, so an earlier one fails only in words.
if lacking=$(grep -a -m 1 -E 'No such file or directory$|: not found$' "$(readlink /proc/$$/fd/2)"); then
    echo "$lacking. List what it reads under files, or add 2>/dev/null if that is harmless" >&2
    exit 1
fi
if [ "$output" != /dev/null ]; then
    idle=$(tail -n 2 "$output" | grep -E "Nothing to be done|' is up to date|no work to do")
    rm "$output"
    output=/dev/null
fi
if [ "$before" != "$(listing; adopted)" ]; then
    echo "once $first"
    exit
fi
[ -z "${idle:-}" ] || echo "nothing to build"
echo "first $first read $((${read_after:-0} - ${read_before:-0}))"
while [ "$took" -lt 100000000 ]; do
    loops=$((loops * 2))
    value "$1"
done
# The last value of the calibration was the warm-up.
for _ in 1 2 3; do
    value "$1"
    echo "$loops $took"
done
