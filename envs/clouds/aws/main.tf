terraform {
  required_providers {
    aws = { source = "registry.terraform.io/hashicorp/aws" }
  }
}

locals {
  private = "10.77.0.0/24"
  # EC2 has no deadline of its own. So each boot first sets a timer, and a shutdown terminates.
  timer = [
    "systemd-run", "--no-block", "--unit=teecost-deadline",
    "--on-calendar=${formatdate("YYYY-MM-DD hh:mm:ss", var.deadline)} UTC",
    "systemctl", "poweroff", "--force",
  ]
}

provider "aws" {
  region              = replace(var.location, "/[a-z]$/", "")
  allowed_account_ids = [var.account]
  default_tags {
    tags = { Name = var.name }
  }
}

data "aws_ami" "amazon_linux" {
  owners      = ["amazon"]
  most_recent = true
  filter {
    name   = "name"
    values = ["al2023-ami-2023.*-kernel-6.1-x86_64"]
  }
}

resource "aws_vpc" "own" {
  cidr_block = local.private
}

resource "aws_subnet" "own" {
  vpc_id            = aws_vpc.own.id
  cidr_block        = local.private
  availability_zone = var.location
}

resource "aws_internet_gateway" "own" {
  vpc_id = aws_vpc.own.id
}

resource "aws_route" "out" {
  route_table_id         = aws_vpc.own.main_route_table_id
  destination_cidr_block = "0.0.0.0/0"
  gateway_id             = aws_internet_gateway.own.id
}

resource "aws_security_group" "own" {
  name   = var.name
  vpc_id = aws_vpc.own.id
  ingress {
    protocol    = "tcp"
    from_port   = 22
    to_port     = 22
    cidr_blocks = [var.ssh_from]
  }
  ingress {
    protocol    = "-1"
    from_port   = 0
    to_port     = 0
    cidr_blocks = [local.private]
  }
  egress {
    protocol    = "-1"
    from_port   = 0
    to_port     = 0
    cidr_blocks = ["0.0.0.0/0"]
  }
}

# Without an instance profile, a machine has no role in the cloud.
resource "aws_instance" "machine" {
  for_each                    = var.machines
  ami                         = data.aws_ami.amazon_linux.id
  instance_type               = var.type
  subnet_id                   = aws_subnet.own.id
  vpc_security_group_ids      = [aws_security_group.own.id]
  associate_public_ip_address = true
  tags                        = { Name = "${var.name}-${each.key}" }
  depends_on                  = [aws_route.out]

  instance_initiated_shutdown_behavior = "terminate"
  user_data = "#cloud-config\n${jsonencode(
    merge(jsondecode(var.cloud_config), { bootcmd = [local.timer] })
  )}"

  enclave_options {
    enabled = each.value
  }

  metadata_options {
    http_tokens = "required"
  }

  root_block_device {
    volume_type           = "gp3"
    volume_size           = var.disk_gib
    delete_on_termination = true
  }
}

output "addresses" {
  value = { for name, vm in aws_instance.machine : name => vm.public_ip }
}
