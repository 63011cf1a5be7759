# The SEV generations on one bare-metal AMD EPYC, whose guests teecost launches itself.
# See docs/sev-hosts.md.
#   scripts/run snakemake --cores 4 all --configfile config/sev-guests.yaml

campaign: sev-guests
scale: paper  # `night` takes under 10 hours; try `--config scale=smoke campaign=trial` first

# Each `ssh:` is your alias from ssh_config.
hosts:
  epyc: {ssh: epyc.example, address: 192.168.77.1}  # its address on the bridge
  loader: {ssh: loader.example, address: 192.168.77.2}  # a second machine on that bridge's link

# This makes the targets: plain-small is the baseline of sev-small, sev-es-small and
# sev-snp-small, and so on for each size.
guests:
  host: epyc
  image: ~/noble-server-cloudimg-amd64.img  # on that host; it is only read
  kinds: [sev, sev-es, sev-snp]
  # Without `bridge:` and `roles:`, redis and iperf3 use the guest's loopback.
  bridge: {name: br0, address: 192.168.77.10/24}  # the guests take .10 to .14
  # Table II, each size with the paper's experiments. `vcpus:` and `memory:` change a size.
  sizes:
    small:  # 2 vCPUs, 4 GiB
      experiments: [boot, redis]
      roles: {client: loader}
    medium:  # 8 vCPUs, 14 GiB
      experiments: [boot, cpu, sevenzip, stream, fio, iperf3]
      roles: {client: epyc}
    large:  # 112 vCPUs, 120 GiB; the host needs twice that memory free
      experiments: [boot, cpu, sevenzip, stream, npb]

experiments:
  cpu: {grid: {cpus: all}}  # the runs on one thread are for the other paper
  fio: {jobs: [mix]}
  npb: {tarball: ~/NPB3.4.3.tar.gz, pairs: 6}  # on this machine
