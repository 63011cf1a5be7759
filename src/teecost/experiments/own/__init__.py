"""The user's own workloads, from a config alone: `command`, `service`, `sql`, `transactions`."""
