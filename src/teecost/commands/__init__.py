"""The subcommands of `teecost` that read a config, one to a module."""
