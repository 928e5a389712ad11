"""The short hashes from which ids are made. Stored matches are found by them, so they never change."""

import hashlib
import json


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]
