# shellcheck shell=sh
# Root runs this once, on a machine's first boot. If it fails, teecost deletes the machines.

# No machine may go on without its deadline.
systemctl is-active teecost-deadline.timer

dnf install --assumeyes aws-nitro-enclaves-cli aws-nitro-enclaves-cli-devel docker
usermod --append --groups ne,docker "$LOGIN"
systemctl enable --now docker
