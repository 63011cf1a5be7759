"""Machines that teecost rents from a cloud, through OpenTofu."""
