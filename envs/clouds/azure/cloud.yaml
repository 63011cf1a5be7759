# What teecost has to know of this cloud. `Cloud` in src/teecost/config/clouds.py explains the keys.
title: Azure
packages: [opentofu=1.11.5, terraform-provider-azurerm=4.74.0]
account: {pattern: '[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}', wanted: "the id of your subscription"}
location: {pattern: '[a-z]+\d?', wanted: "a region, such as eastus"}
types:
  sgx: {pattern: 'Standard_DC(\d+)d?s_v3', wanted: "a DCsv3 or DCdsv3 size, such as Standard_DC4s_v3"}
vcpus_per_size: 1
most_hours: 23  # its schedule names a time of day
at_deadline: >-
  Azure stops each machine, and deletes nothing. Its disk and its address go on being billed until
  you run `teecost rented --delete`.
