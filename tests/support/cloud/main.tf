locals {
  program = "\"$TEST_CLOUD_PYTHON\" -I \"$TEST_CLOUD_PROGRAM\""
  addresses = {
    for index, name in keys(var.machines) : name => "198.18.1.${regex("[0-9]+$", name)}${index}"
  }
}

# Like a resource group on Azure, it takes all that is in it along.
resource "terraform_data" "group" {
  input = "${local.program} delete ${var.name}"
  provisioner "local-exec" {
    when    = destroy
    command = self.input
  }
}

resource "terraform_data" "machine" {
  for_each   = var.machines
  depends_on = [terraform_data.group]
  provisioner "local-exec" {
    command     = "${local.program} create ${var.name} ${each.key} ${local.addresses[each.key]} ${var.seconds}"
    environment = { CLOUD_CONFIG = var.cloud_config }
  }
}

output "addresses" {
  value = local.addresses
}
