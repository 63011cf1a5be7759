# What hosts need. `teecost provision` installs what is missing; see docs/running.md.
# Each folder of src/teecost/engines adds its own needs.

# The package manager, by the ID in /etc/os-release.
distributions: {debian: apt, ubuntu: apt, amzn: dnf}

# What some distributions call a program.
aliases:
  7z: [7zz, 7za]
  redis-server: [redis6-server]
  redis-benchmark: [redis6-benchmark]
  redis-cli: [redis6-cli]

# Packages that would start a server, now and at each boot, and its systemd unit.
units: {netperf: netperf.service, redis-server: redis-server.service, haproxy: haproxy.service}

# A need is met if the host has each of its `programs`, wherever they came from. One that says
# nothing else applies only to a host on which a configured experiment names it.
needs:
  archives:
    always: true
    programs: [tar]
    apt: [tar]
    dnf: [tar]
  compiler:
    other_architecture: true  # every other host gets the controller's binaries
    programs: [c++, cmake, make]
    apt: [g++, cmake, make]
    dnf: [gcc-c++, libstdc++-static, cmake, make]
  numa:
    kinds: [sgx]  # only on the host of such a target
    programs: [numactl]
    apt: [numactl]
    dnf: [numactl]
  nitro-cli:
    kinds: [nitro]
    programs: [nitro-cli]
    dnf: [aws-nitro-enclaves-cli, aws-nitro-enclaves-cli-devel, docker]
  sysbench:
    programs: [sysbench]
    apt: [sysbench]
  valgrind:
    programs: [valgrind]
    apt: [valgrind]
    dnf: [valgrind]
  7zip:
    programs: [7za]
    apt: [p7zip-full]
    dnf: [p7zip]
  fio:
    programs: [fio]
    apt: [fio]
    dnf: [fio]
  netperf:
    programs: [netperf, netserver]
    apt: [netperf]
    apt_note: Debian has it in non-free, Ubuntu in multiverse
  iperf3:
    programs: [iperf3]
    apt: [iperf3]
    dnf: [iperf3]
  redis:
    programs: [redis-server, redis-benchmark, redis-cli]
    apt: [redis-server]
    dnf: [redis6]
  socat:
    programs: [socat]
    apt: [socat]
    dnf: [socat]
  haproxy:
    programs: [haproxy]
    apt: [haproxy]
    dnf: [haproxy]
  fortran:
    programs: [gfortran, gcc, make]
    apt: [gfortran, gcc, make]
    dnf: [gcc-gfortran, gcc, make]
  qemu:
    programs: [qemu-system-x86_64, qemu-img]
    apt: [qemu-system-x86, qemu-utils, ovmf]

# What no distribution has. `teecost provision` prints the steps, and carries out none.
by_hand:
  Gramine:
    kinds: [sgx, gramine]
    programs: [gramine-manifest]
    steps: |
      It comes from its makers' apt repository, and needs packages from Intel's. Add both as
      https://gramine.readthedocs.io/en/stable/installation.html says for your release, then run:
        sudo apt-get update && sudo apt-get install gramine
