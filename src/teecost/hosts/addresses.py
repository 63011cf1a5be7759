"""What an address means to a server that binds it."""

import socket
from ipaddress import ip_address


def is_wildcard(address: str) -> bool:
    """Whether it is every interface, however it is spelt. No name is looked up."""
    try:
        found = socket.getaddrinfo(address.encode(), None, flags=socket.AI_NUMERICHOST)
    except socket.gaierror:
        return not address.strip("0.:")
    number = ip_address(found[0][4][0])
    return (getattr(number, "ipv4_mapped", None) or number).is_unspecified
