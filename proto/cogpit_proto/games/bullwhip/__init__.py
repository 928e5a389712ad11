"""The shape of Bullwhip's chain."""

from cogpit_proto.v1.bullwhip_pb2 import Settings

# The last stage, counting from the Retailer at 0.
FACTORY = 3
MAX_ORDER = 500


def lead_time(stage: int, settings: Settings) -> int:
    """Weeks from an order to its goods, at best."""
    return 3 if stage == FACTORY else 2 + settings.order_delay
