# shellcheck shell=sh
# Prints the CPUs that the process $1 may run on, and the tightest limits of its control groups.
limits() {
    sed -n 's/^Cpus_allowed_list:[[:space:]]*/cpus_allowed=/p' "/proc/$1/status"
    group=/sys/fs/cgroup$(sed -n 's/^0:://p' "/proc/$1/cgroup")
    while [ "$group" != /sys/fs ]; do
        sed -n 's/^[0-9]/cpu &/p' "$group/cpu.max"
        sed -n 's/^[0-9]/memory &/p' "$group/memory.max"
        group=${group%/*}
    done 2>/dev/null | awk '
        $1 == "cpu" && (!cpus || $2 / $3 < cpus) { cpus = $2 / $3 }
        $1 == "memory" && (!memory || $2 < memory) { memory = $2 }
        END {
            if (cpus) printf "cpu_quota=%.3g CPUs\n", cpus
            if (memory) printf "memory_limit_kib=%.0f\n", memory / 1024
        }'
}
