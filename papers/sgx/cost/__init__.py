"""The cost model of docs/method.md, and its test on joins and queries."""
