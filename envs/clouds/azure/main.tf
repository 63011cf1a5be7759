terraform {
  required_providers {
    azurerm = { source = "registry.terraform.io/hashicorp/azurerm" }
  }
}

locals {
  private = "10.77.0.0/24"
}

provider "azurerm" {
  subscription_id                 = var.account
  resource_provider_registrations = "none"
  resource_providers_to_register  = ["Microsoft.Compute", "Microsoft.Network", "Microsoft.DevTestLab"]
  features {
    # So deleting the group also deletes what the state does not know of.
    resource_group {
      prevent_deletion_if_contains_resources = false
    }
  }
}

resource "azurerm_resource_group" "own" {
  name     = var.name
  location = var.location
}

resource "azurerm_virtual_network" "own" {
  name                = var.name
  resource_group_name = azurerm_resource_group.own.name
  location            = var.location
  address_space       = [local.private]
}

resource "azurerm_subnet" "own" {
  name                 = var.name
  resource_group_name  = azurerm_resource_group.own.name
  virtual_network_name = azurerm_virtual_network.own.name
  address_prefixes     = [local.private]
}

# Azure's default rules let the private network in, and nothing else.
resource "azurerm_network_security_group" "own" {
  name                = var.name
  resource_group_name = azurerm_resource_group.own.name
  location            = var.location
  security_rule {
    name                       = "ssh"
    priority                   = 100
    direction                  = "Inbound"
    access                     = "Allow"
    protocol                   = "Tcp"
    source_address_prefix      = var.ssh_from
    source_port_range          = "*"
    destination_address_prefix = "*"
    destination_port_range     = "22"
  }
}

resource "azurerm_subnet_network_security_group_association" "own" {
  subnet_id                 = azurerm_subnet.own.id
  network_security_group_id = azurerm_network_security_group.own.id
}

resource "azurerm_public_ip" "machine" {
  for_each            = var.machines
  name                = "${var.name}-${each.key}"
  resource_group_name = azurerm_resource_group.own.name
  location            = var.location
  allocation_method   = "Static"
}

resource "azurerm_network_interface" "machine" {
  for_each            = var.machines
  name                = "${var.name}-${each.key}"
  resource_group_name = azurerm_resource_group.own.name
  location            = var.location
  ip_configuration {
    name                          = "own"
    subnet_id                     = azurerm_subnet_network_security_group_association.own.subnet_id
    private_ip_address_allocation = "Dynamic"
    public_ip_address_id          = azurerm_public_ip.machine[each.key].id
  }
}

# The size alone gives it SGX. Without an identity block, it has no role in the cloud.
resource "azurerm_linux_virtual_machine" "machine" {
  for_each              = var.machines
  name                  = "${var.name}-${each.key}"
  resource_group_name   = azurerm_resource_group.own.name
  location              = var.location
  size                  = var.type
  network_interface_ids = [azurerm_network_interface.machine[each.key].id]
  admin_username        = var.login.user
  custom_data           = base64encode("#cloud-config\n${var.cloud_config}")

  admin_ssh_key {
    username   = var.login.user
    public_key = var.login.key
  }

  source_image_reference {
    publisher = "Canonical"
    offer     = "ubuntu-24_04-lts"
    sku       = "server"
    version   = "latest"
  }

  os_disk {
    caching              = "None"
    storage_account_type = "Premium_LRS"
    disk_size_gb         = var.disk_gib
  }
}

# This deallocates the machine. Azure has no schedule that deletes one.
resource "azurerm_dev_test_global_vm_shutdown_schedule" "deadline" {
  for_each              = var.machines
  virtual_machine_id    = azurerm_linux_virtual_machine.machine[each.key].id
  location              = var.location
  daily_recurrence_time = formatdate("hhmm", var.deadline)
  timezone              = "UTC"
  notification_settings {
    enabled = false
  }
}

output "addresses" {
  value = { for name, address in azurerm_public_ip.machine : name => address.ip_address }
}
