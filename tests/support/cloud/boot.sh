# shellcheck shell=sh
# machines.py does not run this, since its machines share this one's system.
