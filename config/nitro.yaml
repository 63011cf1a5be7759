# The Nitro Enclaves study on an EC2 instance. See docs/nitro-host.md.
#   scripts/run snakemake --cores 4 all --configfile config/nitro.yaml

campaign: nitro
scale: paper  # `night` takes under 10 hours; try `--config scale=smoke campaign=trial` first

hosts:
  parent: {ssh: nitro-parent.example}  # your alias from ssh_config, or `{}` for this machine
  # A second instance in the same zone adds the settings over the network. Give each of the two
  # hosts its private `address:`, and both targets `roles: {client: peer}`.
  # peer: {ssh: nitro-peer.example}

targets:
  plain: {host: parent, kind: plain}  # the parent, without the CPUs that enclaves take
  nitro:
    host: parent
    kind: nitro
    # enclave: {vcpus: 4, memory: 4GiB, blobs: ~/blobs-6.6}  # `blobs` holds another kernel

comparisons:
  - {target: nitro, baseline: plain}

# A case that the instance cannot hold is left out, with the reason.
experiments:
  colocated:
  relayed:
  proxies:
  bandwidth:
  roundtrip:
  wakeup:
  join:  # work in memory alone
  scan:
  tpch: {engines: [postgres, duckdb]}  # both sides keep a database in memory
  tpcc:
