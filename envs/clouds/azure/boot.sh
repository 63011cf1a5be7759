# shellcheck shell=sh
# Root runs this once, on a machine's first boot. If it fails, teecost deletes the machines.

# Versions must not change between pairs.
systemctl mask --now apt-daily.timer apt-daily-upgrade.timer

# Gramine comes from its makers. Only its remote attestation, which is left out, needs Intel's packages.
release=$(lsb_release --short --codename)
makers=https://packages.gramineproject.io key=/etc/apt/keyrings/gramine.gpg
curl --fail --silent --show-error --retry 5 --location --output $key "$makers/gramine-keyring-$release.gpg"
echo "deb [arch=amd64 signed-by=$key] $makers/ $release main" >/etc/apt/sources.list.d/gramine.list
apt-get update
DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=300 install --yes --no-install-recommends gramine

usermod --append --groups "$(stat --format=%G /dev/sgx_enclave)" "$LOGIN"
