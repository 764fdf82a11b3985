"""Programs with no OpenCL on the virtual Cortex-A9, as an old image."""

import pytest
from program_checks import USES, check_lines, check_second_mappings, install
from support import assert_main_job
from virtual_board import CortexA9


@pytest.fixture(scope="module")
def board(tmp_path_factory):
    with CortexA9("busybox", tmp_path_factory.mktemp("programs")) as board:
        install(board, "armv7", {f"uses-{it}": (USES, "-O2", f"-m{it}") for it in ("arm", "thumb")})
        yield board


@pytest.mark.parametrize("instructions", ["arm", "thumb"])
def test_trace_names_the_lines_of_a_memcpy_and_of_a_loop(board, instructions):
    check_lines(board, f"uses-{instructions}")


def test_boost_writes_through_a_write_combined_mapping(board):
    check_second_mappings(board, is_64_bit=False)


def test_the_binary_alone_measures_a_buffer_by_its_path_and_prints_its_manual(board):
    # The driver's last page gives a bus error.
    command = "socmem bench paths copy --memory /dev/udmabuf0:0+256K --scratch --size 16K"
    assert_main_job(board.json(command), "/dev/udmabuf0:0+256K")
    assert board.sh("socmem manual board").stdout.startswith("# On a board")
