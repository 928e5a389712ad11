"""Finds the address at which a class's phones can reach this machine."""

import ipaddress

import ifaddr

# How the names begin of adapters that lead only to containers, virtual machines or a VPN.
_VIRTUAL = (
    "docker",
    "br-",
    "bridge",
    "veth",
    "virbr",
    "vbox",
    "vmnet",
    "tun",
    "utun",
    "tap",
    "wg",
    "tailscale",
)


def local_addresses() -> list[str]:
    """This machine's IPv4 addresses on real networks."""
    return [
        each.ip
        for adapter in ifaddr.get_adapters()
        if not adapter.name.startswith(_VIRTUAL)
        for each in adapter.ips
        if isinstance(each.ip, str) and _is_reachable(ipaddress.IPv4Address(each.ip))
    ]


def _is_reachable(address: ipaddress.IPv4Address) -> bool:
    return not (address.is_loopback or address.is_link_local)
