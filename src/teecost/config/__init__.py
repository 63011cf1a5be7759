"""The config: `syntax` reads files, `load` checks them, `model` holds the result."""
