# What hosts need. `teecost provision` installs what is missing; see docs/commands.md.

# The package manager, by the ID in /etc/os-release.
distributions: {debian: apt, ubuntu: apt, amzn: dnf}

# A need is met if the host has each of its `programs`, wherever they came from.
needs:
  archives:
    programs: [tar]
    apt: [tar]
    dnf: [tar]
  privileges:  # root starts PostgreSQL as `nobody`
    programs: [setpriv]
    apt: [util-linux]
    dnf: [util-linux]
  postgres:
    programs: [postgres]
    apt: [postgresql]
    dnf: [postgresql15, postgresql15-server]
  compiler:
    other_architecture: true  # every other host gets the controller's binaries
    programs: [c++, cmake, make]
    apt: [g++, cmake, make]
    dnf: [gcc-c++, libstdc++-static, cmake, make]
