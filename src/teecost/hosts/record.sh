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
fact unaccepted_kib "$(sed -n 's/^Unaccepted: *\([0-9]*\).*/\1/p' /proc/meminfo)"
fact kernel "$(uname -r)"
fact boot_id "$(cat /proc/sys/kernel/random/boot_id)"
fact os "$(sed -n 's/^PRETTY_NAME="\(.*\)"/\1/p' /etc/os-release)"
fact governor "$(cat /sys/devices/system/cpu/cpu0/cpufreq/scaling_governor)"
fact huge_pages "$(sed 's/.*\[\(.*\)\].*/\1/' /sys/kernel/mm/transparent_hugepage/enabled)"
fact store_bypass "$(cat /sys/devices/system/cpu/vulnerabilities/spec_store_bypass)"
for flaw in /sys/devices/system/cpu/vulnerabilities/*; do
    fact "mitigation_${flaw##*/}" "$(cat "$flaw")"
done
fact numa_nodes "$(grep -l '' /sys/devices/system/node/node[0-9]*/cpumap | grep -c . | grep -v '^0$')"
fact smt "$(sed 's/^0$/off/; s/^1$/on/' /sys/devices/system/cpu/smt/active)"
fact huge_pages_reserved "$(sed -n 's/^HugePages_Total: *//p' /proc/meminfo)"
fact huge_page_kib "$(sed -n 's/^Hugepagesize: *\([0-9]*\).*/\1/p' /proc/meminfo)"
fact glibc "$(getconf GNU_LIBC_VERSION | sed 's/^glibc //')"
fact load_average "$(cut -d ' ' -f 1 /proc/loadavg)"
fact steal_seconds_since_boot "$(awk -v hz="$(getconf CLK_TCK)" '$1 == "cpu" { printf "%.2f", $9 / hz }' /proc/stat)"
fact bios "$(cd /sys/class/dmi/id && cat sys_vendor product_name bios_version | tr '\n' ' ')"
[ "$(cat /sys/class/dmi/id/sys_vendor)" != 'Amazon EC2' ] ||
    fact instance_type "$(cat /sys/class/dmi/id/product_name)"

# Lists of the CPUs that belong together. A node is NUMBER:KIB:CPUS.
together() { sort -u "$@" </dev/null | tr '\n' ' '; }
system=/sys/devices/system
fact topology_sockets "$(together "$system"/cpu/cpu[0-9]*/topology/core_siblings_list)"
fact topology_cores "$(together "$system"/cpu/cpu[0-9]*/topology/thread_siblings_list)"
# shellcheck disable=SC2046
fact topology_l3 "$(together $(grep -lx 3 "$system"/cpu/cpu[0-9]*/cache/index*/level | sed 's/level$/shared_cpu_list/'))"
fact topology_nodes "$(for node in "$system"/node/node[0-9]*; do
    cpus=$(cat "$node/cpulist") &&
        printf '%s ' "${node##*node}:$(sed -n 's/.*MemTotal: *\([0-9]*\).*/\1/p' "$node/meminfo"):$cpus"
done)"

# The size in use, and not the one that a rule or a boot option asks for. A slab is 2 KiB.
if slabs=$(cat /sys/kernel/debug/swiotlb/io_tlb_nslabs); then
    fact swiotlb_kib $((slabs * 2))
else
    mib=$(dmesg | sed -n 's/.*software IO TLB: mapped .*(\([0-9][0-9]*\)MB).*/\1/p' | tail -n 1)
    fact swiotlb_kib "${mib:+$((mib * 1024))}"
fi

fact disk_interface "$(disk_interface "${HOME:-/}" || disk_interface /)"
limits $$
