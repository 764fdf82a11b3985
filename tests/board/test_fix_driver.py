"""board/fix-driver, on a small driver of our own. test_systemd_board.py loads what it builds."""

import os

import pytest
from support import ROOT, contents, kernel, kernel_release, run

BUFFER_LINE = "pgprot_noncached(vma->vm_page_prot);\n\tvma->vm_private_data"
NEXT_LINE = "vma->vm_private_data = slot;"


@pytest.fixture
def fix(driver, tmp_path):
    """As if on a machine that runs Linux `running`."""

    def fix(*options, running=None, tree=None, status=0):
        uname = tmp_path / "uname"
        answer = f'[ "$1" != -r ] || exec echo {running or kernel_release()}'
        uname.write_text(f'#!/bin/sh\n{answer}\nexec /bin/uname "$@"\n')
        uname.chmod(0o755)
        env = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "KDIR": tree or kernel() / "tree"}
        before = contents(driver)
        done = run(ROOT / "board/fix-driver", *options, driver, env=env, status=status)
        assert status == 0 or contents(driver) == before
        return done

    return fix


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_changes_only_the_buffers_line_and_can_be_repeated_and_undone(fix, driver, line_end):
    source, module = driver / "aclsoc.c", driver / "aclsoc_drv.ko"
    original = source.read_text()
    source.write_text(original, newline=line_end)
    module.write_bytes(b"Altera's build")
    before = contents(driver)
    fix()
    fix()
    cured = original.replace(BUFFER_LINE, BUFFER_LINE.replace("noncached", "writecombine"))
    assert source.read_bytes() == cured.replace("\n", line_end).encode() != before[source]
    assert f"vermagic={kernel_release()} ".encode() in module.read_bytes()
    assert (driver / "before-socmem/aclsoc_drv.ko").read_bytes() == b"Altera's build"
    fix("--undo")
    assert contents(driver) == before
    assert "nothing to undo" in fix("--undo", status=2).stderr


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("dma_alloc_coherent", "my_allocator"),
        ("handle >> PAGE_SHIFT", "(vma->vm_pgoff ? REGISTERS : handle) >> PAGE_SHIFT"),
        (NEXT_LINE, "if (vma->vm_pgoff) handle = REGISTERS;"),
        (NEXT_LINE, "if (vma->vm_pgoff) return vm_iomap_memory(vma, 0, 1);"),
        (NEXT_LINE, "if (vma->vm_pgoff) return remap_pfn_range(vma, 0, 0);"),
    ],
)
def test_refuses_a_source_whose_mapping_could_be_of_registers(fix, driver, old, new):
    source = driver / "aclsoc.c"
    source.write_text(source.read_text().replace(old, new))
    assert "not a driver that I recognise" in fix(status=2).stderr


def test_refuses_a_folder_that_is_no_driver(fix, driver):
    (driver / "Makefile").unlink()
    assert "has no Makefile" in fix(status=2).stderr


def test_refuses_a_module_for_another_kernel(fix):
    assert "runs 3.13.0" in fix(running="3.13.0", status=1).stderr


def test_refuses_a_kernel_configured_unlike_the_old_modules(fix, driver):
    (driver / "aclsoc_drv.ko").write_text(f"\0vermagic={kernel_release()} preempt ARMv7 thumb2 \0")
    assert "/proc/config.gz" in fix(status=1).stderr


def test_a_failed_build_shows_the_compilers_error(fix, driver):
    with (driver / "aclsoc.c").open("a") as source:
        source.write("#error too new a compiler\n")
    assert "too new a compiler" in fix(status=1).stderr


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        (None, "not a configured kernel tree"),
        ("CONFIG_X86=y\n", "not a 32-bit ARM kernel"),
        ("CONFIG_ARM=y\n", "lacks CONFIG_ARM_DMA_MEM_BUFFERABLE"),
    ],
)
def test_refuses_the_wrong_kernel_tree(fix, tmp_path, config, cause):
    (tmp_path / "Makefile").touch()
    if config:
        (tmp_path / ".config").write_text(config)
    assert cause in fix(tree=tmp_path, status=2).stderr
