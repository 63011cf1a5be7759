"""From stored runs to one tidy table, and statistics on that."""
