campaign: calls
plugins: [syscalls.py]
experiments: [syscalls]
