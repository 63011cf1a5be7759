# A first campaign on Intel SGXv2, of about an hour. It rents machines, which costs money. See docs/renting.md.
#   scripts/run snakemake --cores 4 all --configfile config/rent-sgx.yaml

campaign: first-sgx
scale: quick

rent:
  cloud: azure
  kind: sgx
  type: Standard_DC4s_v3
  location: eastus
  replicates: 3
  # Nothing is rented until you have filled in these four.
  # account:   # the id of your subscription
  # ssh_from:  # the public address of this machine, or its range
  # hours:     # the longest that a machine may exist; 2 leaves room
  # price:     # what an hour of one machine costs you, with its disk

experiments:
  tpcc: {engines: [mariadb], warehouses: [4], seconds: 60}  # Gramine cannot run PostgreSQL
  tpch: {engines: [duckdb], grid: {scale_factor: [1]}}
  histogram:
  scan:
  join:
