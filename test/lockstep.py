"""A lit format that runs each test once in every mode of lockstep.

The mode comes from MVX_OPTIONS. A test that names modes itself says so with a
line "LOCKSTEP: own", and runs once. `--param options=...` replaces the modes.
"""

import copy
from pathlib import Path

import lit.formats

MODES = ("strict", "selective", "isolated")


class InEveryMode(lit.formats.ShTest):
    def execute(self, test, litConfig):
        if "LOCKSTEP: own" in Path(test.getSourcePath()).read_text():
            return super().execute(test, litConfig)
        given = litConfig.params.get("options")
        for options in [given] if given else [f"--lockstep={m}" for m in MODES]:
            again = copy.copy(test)
            again.config = copy.copy(test.config)
            again.config.environment = {
                **test.config.environment,
                "MVX_OPTIONS": options,
            }
            result = super().execute(again, litConfig)
            if result.code.isFailure:
                result.output = f"With {options}:\n{result.output}"
                break
        return result
