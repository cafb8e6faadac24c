import errno

import pytest

from errbound import InputError
from errbound.io.files import replacing


@pytest.mark.parametrize(
    ("fault", "raised"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(errno.ENOSPC, "disk full"), InputError)],
)
def test_a_failed_write_spares_the_old_file_and_leaves_no_draft(tmp_path, fault, raised):
    path = tmp_path / "out"
    path.write_text("old")

    def write():
        with replacing(path) as file:
            file.write(b"half")
            raise fault

    with pytest.raises(raised):
        write()
    assert [p.read_text() for p in tmp_path.iterdir()] == ["old"]


def test_a_link_and_the_permissions_survive(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.touch(mode=0o600)
    link.symlink_to(real)
    with replacing(link) as file:
        file.write(b"new")
    assert (link.is_symlink(), real.read_text(), real.stat().st_mode & 0o777) == (
        True,
        "new",
        0o600,
    )
