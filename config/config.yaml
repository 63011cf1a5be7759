# This machine, with speculative store bypass disabled against without. See docs/config.md.
# A key in a --configfile or after --config replaces the same key here.

campaign: default  # the same name resumes; a new name measures afresh
scale: quick  # smoke, quick or paper

hosts:
  local: {}  # no `ssh:`, so this machine

targets:
  plain: {host: local, kind: plain}
  ssbd: {host: local, kind: ssbd}

comparisons:
  - {target: ssbd, baseline: plain}

experiments:
  - bandwidth
  - colocated
  - cpu
  - fio
  - histogram
  - iperf3
  - join
  - memory
  - netperf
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
