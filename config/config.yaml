# This machine, with each part of a TEE's cost that it can switch on. See docs/reference.md.
# A key in a --configfile or after --config replaces the same key here.

campaign: default  # the same name resumes; a new name measures afresh
scale: quick  # smoke, quick, night or paper

hosts:
  local: {}  # no `ssh:`, so this machine

targets:
  plain: {host: local, kind: plain}
  ssbd: {host: local, kind: ssbd}
  small-pages: {host: local, kind: small-pages}
  proxied: {host: local, kind: proxied}
  gramine: {host: local, kind: gramine}
  control: {host: local, kind: plain}

comparisons: auto  # or a list of entries such as {target: ssbd, baseline: plain}

experiments:  # `auto` pairs each with the mechanisms that affect it, or else measures `plain` alone
  - bandwidth
  - boot
  - colocated
  - cpu
  - fio
  - histogram
  - iperf3
  - join
  - memory
  - netperf
  - npb
  - numa
  - patterns
  - plans
  - proxies
  - query
  - random
  - redis
  - relayed
  - roundtrip
  - scan
  - sevenzip
  - stream
  - tpcc
  - tpch
  - wakeup
  - ycsb
