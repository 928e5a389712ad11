"""The variables that gRPC reads when it is imported, as Cogpit's own processes set them."""

GRPC_VARIABLES = {
    "GRPC_VERBOSITY": "NONE",
    # With fork support on, gRPC pauses around every process that is started.
    "GRPC_ENABLE_FORK_SUPPORT": "0",
}
