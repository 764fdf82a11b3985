import shutil

import pytest
from support import HERE

pytest.register_assert_rewrite(
    "daemon_checks", "page_tables", "program_checks", "ring_checks", "vendor", "view_checks"
)
import vendor  # noqa: E402


@pytest.fixture
def driver(tmp_path):
    """The user's own copy of a driver's source."""
    return shutil.copytree(HERE / "driver", tmp_path / "my driver")


@pytest.fixture
def vendor_board(board):
    """The board, which afterwards loses the runtimes and the driver that the test gave it."""
    yield board
    vendor.remove(board)
