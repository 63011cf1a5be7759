# A first campaign on AWS Nitro Enclaves, of about an hour. It rents machines, which costs money. See docs/renting.md.
#   scripts/run snakemake --cores 4 all --configfile config/rent-nitro.yaml

campaign: first-nitro
scale: quick

rent:
  cloud: aws
  kind: nitro
  type: m6i.2xlarge  # the enclaves get half of it
  location: us-east-2a
  replicates: 3
  # Nothing is rented until you have filled in these four.
  # account:   # the 12 digits of your account
  # ssh_from:  # the public address of this machine, or its range
  # hours:     # the longest that a machine may exist; 2 leaves room
  # price:     # what an hour of one machine costs you, with its disk

experiments:
  tpcc: {engines: [postgres], warehouses: [4], seconds: 60}
  tpch: {engines: [postgres], grid: {scale_factor: [1]}}
  roundtrip:
  bandwidth:
  relayed:
