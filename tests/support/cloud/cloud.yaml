# A cloud for tests. Its machines are network namespaces, each with a real sshd.
title: the test cloud
packages: [opentofu=1.11.5]
account: {pattern: '[a-z-]+', wanted: "small letters"}
location: {pattern: here, wanted: here}
types:
  plain: {pattern: 'namespace-(\d+)', wanted: namespace-2}
vcpus_per_size: 1
most_hours: 1
at_deadline: Each machine ends.
