# What teecost has to know of this cloud. `Cloud` in src/teecost/config/clouds.py explains the keys.
title: AWS
packages: [opentofu=1.11.5, terraform-provider-aws=6.46.0]
account: {pattern: '\d{12}', wanted: "the 12 digits of your account"}
location: {pattern: '[a-z]{2}(?:-[a-z]+)+-\d[a-z]', wanted: "an availability zone, such as us-east-2a"}
types:
  nitro:
    pattern: '[cmr]\d[adin]*\.(\d*)xlarge'
    wanted: "a C, M or R type with Intel or AMD processors, from xlarge on, such as m6i.2xlarge"
vcpus_per_size: 4
most_hours: 168
at_deadline: >-
  A timer in each machine shuts it down, and AWS then deletes it and its disk. The network stays,
  and is free. A machine whose Linux hangs goes on being billed.
