# shellcheck shell=sh
# `pyperf command` for a host without Python. $1 is the command. As there, its output is dropped,
# the loops double until a value takes 100 ms, one value warms up, and three count.
# Each value is printed as LOOPS NANOSECONDS.
value() {
    left=$loops
    start=$(date +%s%N)
    while [ "$left" -gt 0 ]; do
        /bin/sh -ec "$1" </dev/null >/dev/null || exit
        left=$((left - 1))
    done
    took=$(($(date +%s%N) - start))
}
loops=1
value "$1"
while [ "$took" -lt 100000000 ]; do
    loops=$((loops * 2))
    value "$1"
done
# The last value of the calibration was the warm-up.
for _ in 1 2 3; do
    value "$1"
    echo "$loops $took"
done
