# What teecost gives to each cloud's module. It copies this file beside that module's main.tf.

variable "name" {
  description = "Begins the name of everything that is made. No other rental has it."
  type        = string
}

variable "account" {
  description = "The project, account or subscription that pays."
  type        = string
}

variable "location" {
  description = "A zone, or on Azure a region."
  type        = string
}

variable "kind" {
  description = "The kind of TEE."
  type        = string
}

variable "type" {
  description = "The type of every machine."
  type        = string
}

variable "machines" {
  description = "By name, whether a machine has the TEE. Without any, only the network is made."
  type        = map(bool)
}

variable "disk_gib" {
  type = number
}

variable "ssh_from" {
  description = "The only addresses that may connect from outside."
  type        = string
}

variable "seconds" {
  description = "How long a machine may exist."
  type        = number
}

variable "deadline" {
  description = "The same as a time in UTC, as in 2030-01-31T12:00:00Z."
  type        = string
}

variable "login" {
  description = "The user that teecost logs in as, and its public key."
  type        = object({ user = string, key = string })
}

variable "cloud_config" {
  description = "For cloud-init, as JSON. It holds the private host key."
  type        = string
  sensitive   = true
}
