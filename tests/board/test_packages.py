"""What the packages for each architecture hold, checked without a board."""

import gzip
import json
import os
import re
import shutil
import zipfile
from pathlib import Path

import pytest
from support import HERE, ROOT, STRICT_C, compile_program, packages, run, unpacked, verified

CHECK_ABI = ROOT / "cross/check-abi"
RELEASE = ROOT / "board/package/release"
FROM_LIBC = {"memcpy", "memmove", "memset"}
DEBIANS = {"armv7": "armhf", "aarch64": "arm64", "x86_64": "amd64"}
NEW_GCC = {"armv7": "arm-linux-gnueabihf-gcc", "aarch64": "aarch64-linux-gnu-gcc", "x86_64": "gcc"}


@pytest.fixture(params=DEBIANS)
def arch(request, monkeypatch):
    monkeypatch.setenv("SOCMEM_ARCH", request.param)
    return request.param


@pytest.fixture
def files(arch):
    return unpacked(packages(arch)[0])


@pytest.fixture(scope="module")
def release():
    return Path(run(RELEASE, timeout=3600).stdout.strip())


def memory_routines(file):
    """The C library's memory routines that a file imports, and those that it has itself."""
    rows = map(str.split, run("readelf", "--wide", "--syms", file).stdout.splitlines())
    symbols = [(row[7].split("@")[0], row[6] == "UND") for row in rows if len(row) > 7]
    symbols = [it for it in symbols if re.fullmatch(r"(__aeabi_)?mem(cpy|move|set|clr)\d?", it[0])]
    return [{name for name, undefined in symbols if undefined == it} for it in (True, False)]


def test_the_armv7_binary_is_at_most_12_mib():
    assert (unpacked(packages()[0]) / "usr/bin/socmem").stat().st_size <= 12 << 20


def test_the_deb_names_its_architecture(arch):
    said = run("dpkg-deb", "--field", packages(arch)[1], "Architecture").stdout
    assert said.strip() == DEBIANS[arch]


def test_a_release_has_four_files_for_each_architecture_and_their_checksums(release):
    checked = run("sha256sum", "--check", "SHA256SUMS", cwd=release).stdout.splitlines()
    assert len(checked) == len(list(release.iterdir())) - 1 == 4 * len(DEBIANS)
    assert "Cargo.toml says" in run(RELEASE, "v9.9.9", status=2).stderr


def test_the_binary_for_a_pc_traces_a_program_with_no_other_file(release, tmp_path):
    [binary] = release.glob("*-x86_64")
    done = run(binary, "trace", "--", "echo", "hello", env={"XDG_CACHE_HOME": tmp_path})
    assert (done.stdout, "mapped no device" in done.stderr) == ("hello\n", True)
    assert verified(json.loads(run(binary, "bench", "copy", "--size=4K", "--format=json").stdout))


def test_the_wheel_holds_that_architectures_library(arch, files, release):
    [wheel] = release.glob(f"*-py3-none-linux_{arch.replace('v7', 'v7l')}.whl")
    library = zipfile.ZipFile(wheel).read("socmem/libsocmem.so")
    assert library == (files / "usr/lib/libsocmem.so.0").read_bytes()


def test_the_linker_moves_code_that_a_cortex_a53_would_get_wrong(tmp_path):
    source = HERE / "programs/erratum-843419.s"
    run(ROOT / "cross/cc", "-g", source, "-o", tmp_path / "a", env={"SOCMEM_ARCH": "aarch64"})
    assert "__CortexA53843419" in run("readelf", "--wide", "--syms", tmp_path / "a").stdout


def test_the_layer_has_its_hooks_in_place_of_memcpy(files):
    assert memory_routines(files / "usr/lib/socmem/layer.so")[1] >= FROM_LIBC


@pytest.mark.parametrize("file", ["bin/socmem", "lib/libsocmem.so.0", "lib/libsocmem.a"])
def test_memcpy_is_the_boards_own(files, file):
    assert memory_routines(files / "usr" / file) == [FROM_LIBC, set()]


@pytest.mark.parametrize("kind", [0, 1], ids=["tarball", "deb"])
def test_holds_every_file_that_socmem_or_its_scripts_name(arch, kind):
    files = unpacked(packages(arch)[kind])
    scripts = [*files.glob("usr/lib/socmem/*"), *files.glob("lib/systemd/system/*")]
    text = "".join(it.read_text(errors="ignore") for it in [*ROOT.glob("src/**/*.rs"), *scripts])
    named = set(re.findall(r"/(usr/(?:lib|share|share/doc)/socmem[\w./-]*\w)", text))
    assert "usr/lib/socmem/fix-driver" in named
    # Images are the user's to build.
    assert {it for it in named if not (files / it).exists() and not it.endswith(".aocx")} == set()


def test_advice_names_no_file_that_the_binary_lacks():
    lines = [line for it in ROOT.glob("src/**/*.rs") for line in it.read_text().splitlines()]
    code = [line for line in lines if not re.search(r"^\s*//|include_(str|bytes)!|assert", line)]
    absent = r"/usr/share/doc|board/fix-driver|/fix-driver|kernels/build-aocx|\w\.md\b"
    assert [line for line in code if re.search(absent, line)] == []


@pytest.mark.parametrize("way", ["share/socmem/kernels/build-aocx", "bin/socmem build-aocx"])
def test_build_aocx_works_from_its_installed_place_and_from_the_binary(way, tmp_path):
    env = {"PATH": f"{HERE}/programs:{os.environ['PATH']}", "AOC_VERSION": "16.0"}
    program, *words = way.split()
    command = [unpacked(packages("x86_64")[0]) / "usr" / program, *words]
    image = run(*command, "--board", "c5soc_sharedonly", env=env, cwd=tmp_path).stdout.strip()
    assert tmp_path in Path(image).parents
    assert "socmem_check" in Path(image).read_text()
    assert "name the board" in run(*command, status=2).stderr


def test_the_symbol_check_passes_our_build_and_fails_debians(arch, files, tmp_path):
    run(CHECK_ABI, files / "usr/bin/socmem", files / "usr/lib/libsocmem.so.0")
    too_new = compile_program("map-page", tmp_path, NEW_GCC[arch])
    assert "needs glibc 2.34" in run(CHECK_ABI, too_new, status=1).stderr


@pytest.mark.parametrize("glibc", ["old", "new"])
@pytest.mark.parametrize("kind", ["--shared", "--static"])
def test_a_c_program_links_by_pkg_config_with_an_old_or_a_new_glibc(
    arch, files, tmp_path, glibc, kind
):
    compiler = NEW_GCC[arch] if glibc == "new" else ROOT / "cross/cc"
    shutil.copytree(files / "usr", tmp_path / "usr", symlinks=True)
    libraries = tmp_path / "usr/lib"
    (libraries / ("libsocmem.so" if kind == "--static" else "libsocmem.a")).unlink()
    env = {"PKG_CONFIG_LIBDIR": libraries / "pkgconfig", "PKG_CONFIG_SYSROOT_DIR": tmp_path}
    flags = run("pkg-config", kind, "--cflags", "--libs", "socmem", env=env).stdout.split()
    run(compiler, *STRICT_C, HERE / "programs/copy-call.c", *flags, "-o", tmp_path / "program")
    done = run(ROOT / "cross/emulate", tmp_path / "program", env={"LD_LIBRARY_PATH": libraries})
    assert done.stdout == "there and back\n"
    # zig gives a C program __aeabi_memcpy and the like, which only jump to these.
    assert not memory_routines(tmp_path / "program")[1] & FROM_LIBC


def test_the_man_page_and_the_completions_know_every_command(files):
    usage = run(ROOT / "cross/emulate", files / "usr/bin/socmem", "--help").stdout
    commands = set(re.findall(r"^  ([a-z][a-z-]+)  ", usage, re.MULTILINE)) - {"help"}
    assert {"bench", "check-config"} < commands
    page = gzip.decompress((files / "usr/share/man/man1/socmem.1.gz").read_bytes()).decode()
    assert set(re.findall(r'"socmem ([a-z-]+)"', page.lower())) == commands

    script = files / "usr/share/bash-completion/completions/socmem"
    complete = "COMP_WORDS=(socmem ''); COMP_CWORD=1; _socmem socmem '' socmem"
    offered = run("bash", "-c", f'. {script}; {complete}; echo "${{COMPREPLY[@]}}"').stdout.split()
    assert commands <= set(offered)


def test_the_sample_configuration_is_valid_with_every_line_turned_on(files, tmp_path):
    sample = (files / "usr/share/socmem/socmem.toml").read_text()
    (tmp_path / "all.toml").write_text(re.sub(r"^#(?! )", "", sample, flags=re.MULTILINE))
    command = [ROOT / "cross/emulate", files / "usr/bin/socmem", "check-config"]
    assert "on-chip" in run(*command, tmp_path / "all.toml").stdout
