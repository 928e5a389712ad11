"""Version 1 of the protocol. The stubs are generated from the .proto files by `make stubs`."""
