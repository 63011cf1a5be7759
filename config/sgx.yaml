# The SGXv2 study on a host with SGX. See docs/sgx-host.md.
#   scripts/run snakemake --cores 4 all --configfile config/sgx.yaml

campaign: sgx
scale: paper  # `night` takes under 10 hours; try `--config scale=smoke campaign=trial` first

hosts:
  xeon: {ssh: sgx-host.example}  # your alias from ssh_config, or `{}` for this machine

targets:
  plain: {host: xeon, kind: plain}
  sgx: {host: xeon, kind: sgx}  # an enclave, through Gramine
  # With `enclave: {files: encrypted}`, it keeps databases on an encrypted mount.
  ssbd: {host: xeon, kind: ssbd}  # no enclave: only the mitigation that SGX forces on

comparisons:
  - {target: sgx, baseline: plain}
  - {target: ssbd, baseline: plain}

# A case that the host cannot run is left out, with the reason.
experiments:
  histogram:
  join:
  query:
  scan:
  random:
  numa:
  tpch: {engines: [duckdb]}  # Gramine cannot run PostgreSQL
  tpcc: {engines: [mariadb]}
