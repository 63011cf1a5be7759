# Both SEV studies on VMs that you have started, reached over SSH. See docs/sev-hosts.md.
#   scripts/run snakemake --cores 4 all --configfile config/sev.yaml

campaign: sev
scale: paper  # `night` takes under 10 hours; try `--config scale=smoke campaign=trial` first

# Each `ssh:` is your alias from ssh_config. The first two hosts are enough: without `roles:`,
# the network experiments use the loopback. If SSH does not arrive at the address by which the
# others reach a host, add `address:`.
hosts:
  # The confidential VM and its plain twin. With `price: 0.75`, `teecost status` gives the bill.
  cvm: {ssh: cvm.example, workdir: /mnt/pd2500/teecost}
  vm: {ssh: vm.example, workdir: /mnt/pd2500/teecost}
  cvm-near: {ssh: cvm-near.example}  # a second pair in the same zone
  vm-near: {ssh: vm-near.example}
  cvm-far: {ssh: cvm-far.example}  # a third in another region
  vm-far: {ssh: vm-far.example}
  loader: {ssh: loader.example}  # a plain VM in the same zone, for both sides

# `client` generates the load of redis, iperf3, tpcc and ycsb. A `peer_` is the other end of
# netperf, and of its target's kind. Add `node2` and `node3` for databases on three VMs.
targets:
  sev:
    host: cvm
    kind: sev  # or sev-es, sev-snp, tdx: the hosts have to show exactly this
    roles: {client: loader, peer_same_zone: cvm-near, peer_other_region: cvm-far}
  plain:
    host: vm
    kind: plain
    roles: {client: loader, peer_same_zone: vm-near, peer_other_region: vm-far}

comparisons:
  - {target: sev, baseline: plain}

experiments:
  cpu:
  memory:
  sevenzip:
  stream:
  fio:
    disks:  # attached one at a time; `beside` names the paper's disk to show it next to
      pd500: {folder: /mnt/pd500, beside: pd-ssd-500}
      pd2500: {folder: /mnt/pd2500, beside: pd-ssd-2500}
      # local: {folder: /mnt/local, beside: local-ssd}
  netperf:
  iperf3:
  redis:
  # The tarball is on this machine. The paper ran class D, on 112 vCPUs. A class holds at every scale.
  npb: {tarball: ~/NPB3.4.3.tar.gz, class: C}
  tpcc:
  ycsb:
  tpch:
  plans:
