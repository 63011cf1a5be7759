# shellcheck shell=sh
# Prints what bears on this machine's TEE, one reading per line. $1 is teecost-probe.
exec 2>/dev/null
"$1"
for path in /dev/nsm /dev/nitro_enclaves /dev/sev-guest /sys/devices/system/cpu/sev \
    /dev/tdx_guest /dev/sgx_enclave; do
    [ -e "$path" ] && echo "exists $path"
    [ -r "$path" ] && [ -w "$path" ] && echo "usable $path"
done
for path in /dev/attestation/attestation_type /proc/sys/kernel/osrelease \
    /sys/module/nitro_enclaves/parameters/ne_cpus /sys/kernel/config/tsm/report/*/provider \
    /sys/devices/system/node/node*/x86/sgx_total_bytes; do
    text=$(head -n 1 "$path") && printf 'file %s %s\n' "$path" "$text"
done
PATH=$PATH:/usr/sbin:/sbin dmesg |
    grep -E 'Encrypt(ion|ed) .*active|tdx: Guest|Isolation Config|SGX disabled|SEV: SNP' | sed 's/^/log /'
