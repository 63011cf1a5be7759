# tests/renting/test_modules.py runs this against the provider's schema. It asks no cloud.
mock_provider "azurerm" {
  # The provider checks the form of these ids.
  mock_resource "azurerm_subnet" {
    defaults = { id = "/subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/g/providers/Microsoft.Network/virtualNetworks/n/subnets/s" }
  }
  mock_resource "azurerm_network_security_group" {
    defaults = { id = "/subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/g/providers/Microsoft.Network/networkSecurityGroups/s" }
  }
  mock_resource "azurerm_public_ip" {
    defaults = { id = "/subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/g/providers/Microsoft.Network/publicIPAddresses/a" }
  }
  mock_resource "azurerm_network_interface" {
    defaults = { id = "/subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/g/providers/Microsoft.Network/networkInterfaces/i" }
  }
  mock_resource "azurerm_linux_virtual_machine" {
    defaults = { id = "/subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/g/providers/Microsoft.Compute/virtualMachines/m" }
  }
}

variables {
  name         = "teecost-0123abcd"
  account      = "00000000-0000-0000-0000-000000000000"
  location     = "eastus"
  kind         = "sgx"
  type         = "Standard_DC4s_v3"
  machines     = { tee-1 = true, plain-1 = false }
  disk_gib     = 100
  ssh_from     = "192.0.2.0/28"
  seconds      = 7200
  deadline     = "2030-01-31T13:05:00Z"
  login        = { user = "tenant", key = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA teecost" }
  cloud_config = "{\"ssh_pwauth\": false}"
}

run "machines" {
  command = plan

  assert {
    condition = length(azurerm_dev_test_global_vm_shutdown_schedule.deadline) == 2 && alltrue([
      for schedule in azurerm_dev_test_global_vm_shutdown_schedule.deadline :
      schedule.daily_recurrence_time == "1305" && schedule.timezone == "UTC" && schedule.enabled != false
    ])
    error_message = "A machine runs beyond the deadline."
  }
  assert {
    condition = [
      for rule in azurerm_network_security_group.own.security_rule :
      "${rule.direction} ${rule.protocol} ${rule.destination_port_range} ${rule.source_address_prefix}"
    ] == ["Inbound Tcp 22 192.0.2.0/28"]
    error_message = "The firewall lets in more than SSH from the user's range."
  }
  assert {
    condition = alltrue([
      for card in azurerm_network_interface.machine :
      card.ip_configuration[0].subnet_id == azurerm_subnet_network_security_group_association.own.subnet_id
    ])
    error_message = "A machine is not behind the firewall."
  }
  assert {
    condition     = alltrue([for vm in azurerm_linux_virtual_machine.machine : length(vm.identity) == 0])
    error_message = "A machine has a role in the cloud."
  }
  assert {
    condition = alltrue([
      for key, value in azurerm_linux_virtual_machine.machine["plain-1"] : value == azurerm_linux_virtual_machine.machine["tee-1"][key]
      if !contains(["name"], key)
    ])
    error_message = "The twins differ in more than their names and the TEE."
  }
}

run "the_network_can_be_made_alone" {
  command = plan
  variables {
    machines = {}
  }
  assert {
    condition     = length(output.addresses) == 0
    error_message = "A machine was made."
  }
}
