terraform {
  required_providers {
    google = { source = "registry.terraform.io/hashicorp/google" }
  }
}

locals {
  region  = replace(var.location, "/-[a-z]$/", "")
  private = "10.77.0.0/24"
  tee     = { "sev" = "SEV", "sev-snp" = "SEV_SNP", "tdx" = "TDX" }[var.kind]
}

provider "google" {
  project = var.account
  zone    = var.location
}

resource "google_compute_network" "own" {
  name                    = var.name
  auto_create_subnetworks = false
}

resource "google_compute_subnetwork" "own" {
  name          = var.name
  region        = local.region
  network       = google_compute_network.own.id
  ip_cidr_range = local.private
}

resource "google_compute_firewall" "ssh" {
  name          = "${var.name}-ssh"
  network       = google_compute_network.own.id
  source_ranges = [var.ssh_from]
  allow {
    protocol = "tcp"
    ports    = ["22"]
  }
}

resource "google_compute_firewall" "private" {
  name          = "${var.name}-private"
  network       = google_compute_network.own.id
  source_ranges = [local.private]
  allow {
    protocol = "all"
  }
}

# Without a service_account block, a machine has no role in the cloud.
resource "google_compute_instance" "machine" {
  for_each     = var.machines
  name         = "${var.name}-${each.key}"
  machine_type = var.type
  # N2D has two generations of processor, and SEV-SNP needs the later.
  min_cpu_platform = startswith(var.type, "n2d-") ? "AMD Milan" : null

  dynamic "confidential_instance_config" {
    for_each = each.value ? [local.tee] : []
    content {
      confidential_instance_type = confidential_instance_config.value
    }
  }

  scheduling {
    on_host_maintenance         = "TERMINATE"
    instance_termination_action = "DELETE"
    # A restart would begin the time anew.
    automatic_restart = false
    max_run_duration {
      seconds = var.seconds
    }
  }

  boot_disk {
    auto_delete = true
    # A confidential VM has no other interface, so its twin gets the same.
    interface = "NVME"
    initialize_params {
      image = "ubuntu-os-cloud/ubuntu-2404-lts-amd64"
      type  = "pd-balanced"
      size  = var.disk_gib
    }
  }

  network_interface {
    subnetwork = google_compute_subnetwork.own.id
    nic_type   = "GVNIC"
    access_config {}
  }

  metadata = {
    user-data              = "#cloud-config\n${var.cloud_config}"
    block-project-ssh-keys = "TRUE"
    enable-oslogin         = "FALSE"
  }
}

output "addresses" {
  value = { for name, vm in google_compute_instance.machine : name => vm.network_interface[0].access_config[0].nat_ip }
}
