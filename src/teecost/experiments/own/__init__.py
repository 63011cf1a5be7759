"""The user's own workloads, from config alone: `command` and `sql`."""
