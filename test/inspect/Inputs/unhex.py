"""unhex.py TEXT OUTPUT: decodes hexadecimal text, which may have # comments.

A line that ends in `* N` stands for N such lines.
"""

import sys
from pathlib import Path

digits = ""
for line in Path(sys.argv[1]).read_text().splitlines():
    text, _, count = line.partition("#")[0].partition("*")
    digits += text * int(count or 1)
Path(sys.argv[2]).write_bytes(bytes.fromhex(digits))
