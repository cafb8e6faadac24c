"""`errbound compile`."""

from typing import Literal

from errbound.cli import output


def compile(*commands: Literal["fit", "rerank", "pcfg", "monitor"]) -> int:
    """Compile the hot loops and keep them on disk, as when building an image.

    They serve this kind of processor, and are kept in NUMBA_CACHE_DIR if that is set.

    Parameters
    ----------
    commands
        The commands to compile for; fit includes predict. The default is all of them.
    """
    from errbound.warm_up import JOBS, compile_loops

    for name in commands or JOBS:
        compile_loops(name)
        output.say(f"Compiled for {name}.")
    return output.DONE
