"""unhex.py TEXT OUTPUT: decodes hexadecimal text, which may have # comments."""

import sys
from pathlib import Path

lines = Path(sys.argv[1]).read_text().splitlines()
digits = "".join(line.partition("#")[0] for line in lines)
Path(sys.argv[2]).write_bytes(bytes.fromhex(digits))
