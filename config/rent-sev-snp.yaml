# A first campaign on AMD SEV-SNP, of about an hour. It rents machines, which costs money. See docs/renting.md.
#   scripts/run snakemake --cores 4 all --configfile config/rent-sev-snp.yaml

campaign: first-sev-snp
scale: quick

rent:
  cloud: google
  kind: sev-snp  # or sev; or tdx with the type c3-standard-4
  type: n2d-standard-4
  location: us-central1-a  # few zones have SEV-SNP
  replicates: 3
  # Nothing is rented until you have filled in these four.
  # account:   # the id of your project
  # ssh_from:  # the public address of this machine, or its range
  # hours:     # the longest that a machine may exist; 2 leaves room
  # price:     # what an hour of one machine costs you, with its TEE and its disk

experiments:
  tpcc: {engines: [postgres], clusters: [single], warehouses: [4], seconds: 60}
  tpch: {engines: [postgres], grid: {scale_factor: [1]}}
  cpu:
  memory:
  stream:
  redis:
