"""json_contains.py ACTUAL EXPECTED: fails unless ACTUAL only adds keys."""

import json
import sys
from pathlib import Path


def contains(actual: object, expected: object) -> bool:
    if isinstance(expected, dict) and isinstance(actual, dict):
        return all(k in actual and contains(actual[k], v) for k, v in expected.items())
    if isinstance(expected, list) and isinstance(actual, list):
        return len(actual) == len(expected) and all(map(contains, actual, expected))
    return actual == expected


if not contains(*(json.loads(Path(name).read_text()) for name in sys.argv[1:])):
    sys.exit(f"{sys.argv[1]} has lost or changed a key of {sys.argv[2]}")
