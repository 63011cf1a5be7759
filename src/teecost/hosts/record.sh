# shellcheck shell=sh
# Prints one fact about this machine per line, as name=value. What cannot be read stays empty.
exec 2>/dev/null
fact() { printf '%s=%s\n' "$1" "$2"; }
cpuinfo() { sed -n "s/^$1[[:space:]]*: //p" /proc/cpuinfo | head -n 1; }

cpu=$(cpuinfo 'model name')
fact cpu "${cpu:-$(lscpu | sed -n 's/^Model name: *//p' | head -n 1)}"
fact cpu_family "$(cpuinfo 'cpu family')"
fact cpu_model "$(cpuinfo model)"
fact microcode "$(cpuinfo microcode)"
fact architecture "$(uname -m)"
fact cpus "$(getconf _NPROCESSORS_ONLN)"
fact sockets "$(sort -u /sys/devices/system/cpu/cpu[0-9]*/topology/physical_package_id | grep -c .)"
for cache in /sys/devices/system/cpu/cpu0/cache/index*; do
    [ -r "$cache/size" ] && [ "$(cat "$cache/type")" != Instruction ] &&
        fact "l$(cat "$cache/level")_kib" "$(tr -d K <"$cache/size")"
done
fact memory_kib "$(sed -n 's/^MemTotal: *\([0-9]*\).*/\1/p' /proc/meminfo)"
fact kernel "$(uname -r)"
fact os "$(sed -n 's/^PRETTY_NAME="\(.*\)"/\1/p' /etc/os-release)"
fact governor "$(cat /sys/devices/system/cpu/cpu0/cpufreq/scaling_governor)"
fact huge_pages "$(sed 's/.*\[\(.*\)\].*/\1/' /sys/kernel/mm/transparent_hugepage/enabled)"
fact store_bypass "$(cat /sys/devices/system/cpu/vulnerabilities/spec_store_bypass)"
