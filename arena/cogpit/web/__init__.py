"""The web server, the pages that it serves or saves, a person's seat, and the charts."""
