# What teecost has to know of this cloud. `Cloud` in src/teecost/config/clouds.py explains the keys.
title: Google Cloud
packages: [opentofu=1.11.5, terraform-provider-google=7.33.0]
account: {pattern: '[a-z][a-z0-9.:-]{4,60}[a-z0-9]', wanted: "the id of your project"}
location: {pattern: '[a-z]+-[a-z]+\d+-[a-z]', wanted: "a zone, such as us-central1-a"}
types:
  sev: {pattern: '(?:n2d|c2d|c3d)-(?:standard|highmem|highcpu)-(\d+)', wanted: "an N2D, C2D or C3D type, such as n2d-standard-4"}
  sev-snp: {pattern: 'n2d-(?:standard|highmem|highcpu)-(\d+)', wanted: "an N2D type, such as n2d-standard-4"}
  tdx: {pattern: 'c3-standard-(\d+)', wanted: "a C3 type, such as c3-standard-4"}
vcpus_per_size: 1
most_hours: 168
at_deadline: >-
  Google deletes each machine and its disk. The network stays, and is free. A machine that Google
  has stopped for maintenance is not deleted, and its disk goes on being billed.
