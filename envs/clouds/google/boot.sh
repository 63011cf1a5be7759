# shellcheck shell=sh
# Root runs this once, on a machine's first boot. If it fails, teecost deletes the machines.

# Versions must not change between pairs.
systemctl mask --now apt-daily.timer apt-daily-upgrade.timer
snap refresh --hold || true

# These let teecost see the TEE and a full SWIOTLB. A plain machine may lack the files.
sysctl kernel.dmesg_restrict=0
chmod a+x /sys/kernel/debug
chmod a+r /sys/kernel/debug/swiotlb/* || true
chmod a+w /sys/kernel/debug/swiotlb/*hiwater || true

# For attestation reports. It loads only under SEV-SNP.
modprobe sev-guest || true
