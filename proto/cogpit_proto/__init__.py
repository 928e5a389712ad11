"""All that a seat may know: the protocol's messages, and its constants."""

PROTOCOL_VERSION = 1
DEFAULT_PORT = 50051
MAX_REPLY_BYTES = 64 * 1024
