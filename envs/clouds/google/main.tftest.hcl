# tests/renting/test_modules.py runs this against the provider's schema. It asks no cloud.
mock_provider "google" {}

variables {
  name         = "teecost-0123abcd"
  account      = "my-project"
  location     = "europe-west4-a"
  kind         = "sev-snp"
  type         = "n2d-standard-4"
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
    condition = alltrue([for vm in google_compute_instance.machine : (
      vm.scheduling[0].max_run_duration[0].seconds == 7200 &&
      vm.scheduling[0].instance_termination_action == "DELETE" &&
      !vm.scheduling[0].automatic_restart && vm.boot_disk[0].auto_delete
    )])
    error_message = "A machine or its disk outlives the deadline."
  }
  assert {
    condition = (
      google_compute_firewall.ssh.source_ranges == toset(["192.0.2.0/28"]) &&
      [for rule in google_compute_firewall.ssh.allow : "${rule.protocol} ${join(" ", rule.ports)}"] == ["tcp 22"] &&
      google_compute_firewall.private.source_ranges == toset([google_compute_subnetwork.own.ip_cidr_range]) &&
      google_compute_subnetwork.own.region == "europe-west4"
    )
    error_message = "The firewall lets in more than SSH from the user's range."
  }
  assert {
    condition = alltrue([for vm in google_compute_instance.machine : (
      vm.network_interface[0].subnetwork == google_compute_subnetwork.own.id &&
      google_compute_subnetwork.own.network == google_compute_firewall.ssh.network
    )])
    error_message = "A machine is not behind the firewall."
  }
  assert {
    condition = alltrue([for vm in google_compute_instance.machine : (
      vm.metadata["block-project-ssh-keys"] == "TRUE" && vm.metadata["enable-oslogin"] == "FALSE"
    )])
    error_message = "A machine accepts the project's keys beside the fresh one."
  }
  assert {
    condition     = alltrue([for vm in google_compute_instance.machine : length(vm.service_account) == 0])
    error_message = "A machine has a role in the cloud."
  }
  assert {
    condition = (
      google_compute_instance.machine["tee-1"].confidential_instance_config[0].confidential_instance_type == "SEV_SNP" &&
      google_compute_instance.machine["tee-1"].min_cpu_platform == "AMD Milan" &&
      length(google_compute_instance.machine["plain-1"].confidential_instance_config) == 0
    )
    error_message = "The TEE is on the wrong machine."
  }
  assert {
    condition = alltrue([
      for key, value in google_compute_instance.machine["plain-1"] : value == google_compute_instance.machine["tee-1"][key]
      if !contains(["name", "confidential_instance_config"], key)
    ])
    error_message = "The twins differ in more than their names and the TEE."
  }
}

run "tdx" {
  command = plan
  variables {
    kind = "tdx"
    type = "c3-standard-4"
  }
  assert {
    condition     = google_compute_instance.machine["tee-1"].confidential_instance_config[0].confidential_instance_type == "TDX"
    error_message = "The kind is not passed on."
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
