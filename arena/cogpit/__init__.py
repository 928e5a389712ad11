"""The arena: the command line, and everything that starts, shows or compares matches."""

# Here, since `--help` needs it and must import little.
SPEC_FORMS = (
    "[NAME=] and one of scripted:BASELINE, prompt:TEXT, prompt:@FILE, image:REF, exec:COMMAND, "
    "grpc://HOST:PORT or human"
)
