# tests/renting/test_modules.py runs this against the provider's schema. It asks no cloud.
mock_provider "aws" {}

variables {
  name         = "teecost-0123abcd"
  account      = "012345678901"
  location     = "us-east-2a"
  kind         = "nitro"
  type         = "m6i.2xlarge"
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
    condition = alltrue([for vm in aws_instance.machine : (
      vm.instance_initiated_shutdown_behavior == "terminate" &&
      vm.root_block_device[0].delete_on_termination &&
      contains(yamldecode(vm.user_data).bootcmd[0], "--on-calendar=2030-01-31 13:05:00 UTC") &&
      contains(yamldecode(vm.user_data).bootcmd[0], "poweroff") &&
      yamldecode(vm.user_data).ssh_pwauth == false
    )])
    error_message = "A machine or its disk outlives the deadline."
  }
  assert {
    condition = toset([
      for rule in aws_security_group.own.ingress : "${rule.protocol} ${rule.from_port} ${rule.to_port} ${join(" ", rule.cidr_blocks)}"
    ]) == toset(["tcp 22 22 192.0.2.0/28", "-1 0 0 ${aws_subnet.own.cidr_block}"])
    error_message = "The firewall lets in more than SSH from the user's range."
  }
  assert {
    condition     = alltrue([for vm in aws_instance.machine : vm.vpc_security_group_ids == toset([aws_security_group.own.id])])
    error_message = "A machine is not behind the firewall."
  }
  assert {
    condition     = alltrue([for vm in aws_instance.machine : vm.metadata_options[0].http_tokens == "required"])
    error_message = "A machine's user data, with its host key, can be read without a token."
  }
  assert {
    condition     = aws_instance.machine["tee-1"].enclave_options[0].enabled && !aws_instance.machine["plain-1"].enclave_options[0].enabled
    error_message = "The TEE is on the wrong machine."
  }
  assert {
    condition = alltrue([
      for key, value in aws_instance.machine["plain-1"] : value == aws_instance.machine["tee-1"][key]
      if !contains(["tags", "enclave_options"], key)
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
