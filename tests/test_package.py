import subprocess
import sys

import errbound


def test_every_public_name_exists():
    assert all(getattr(errbound, name) is not None for name in errbound.__all__)


def test_the_command_starts_without_the_heavy_libraries():
    code = "import sys, errbound.cli; print({'sklearn', 'numba', 'polars'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
