"""The Python module, on a region in a regular file."""

import gc
import os
import subprocess
import sys
import threading

import numpy as np
import pytest
import socmem

SIZE = 1 << 20


@pytest.fixture
def config(tmp_path):
    (tmp_path / "frames.bin").write_bytes(bytes(SIZE))
    (tmp_path / "socmem.toml").write_text("[[region]]\nname = 'frames'\npath = 'frames.bin'\n")
    return tmp_path / "socmem.toml"


@pytest.fixture
def frames(config):
    with socmem.open_region("frames", config=config) as frames:
        yield frames


def contents(config):
    return config.with_name("frames.bin").read_bytes()


def test_an_array_is_a_view_and_copies_take_any_buffer(frames, config):
    image = frames.array(dtype="uint16", shape=(2, 3), offset=64)
    image[1, 2] = 0x0201
    assert contents(config)[74:76] == b"\1\2"
    frames.write(b"\7\0", offset=64)
    frames.write(np.array([[8], [9]], "uint16"), offset=66)
    assert image[0].tolist() == [7, 8, 9]
    for target in (bytearray(12), np.empty((2, 3), "uint16")):
        frames.read_into(target, offset=64)
        assert bytes(target) == image.tobytes()
    assert (len(frames), frames.array("float32", offset=4).shape) == (SIZE, (SIZE // 4 - 1,))
    assert (frames.mapping_type, frames.physical_address) == ("cached", None)


def test_an_array_keeps_the_mapping_and_the_lock_until_it_goes(config):
    with socmem.open_region("frames", config=config) as frames:
        row = frames.array(shape=(4, 4))[1]
    gc.collect()
    row[:] = 5
    assert contents(config)[4:8] == b"\5" * 4
    with pytest.raises(socmem.ClosedError):
        frames.load(0)
    with pytest.raises(socmem.BusyError):
        socmem.open_region("frames", config=config)
    del row
    socmem.open_region("frames", config=config).close()


def test_a_reader_cannot_write(frames, config):
    reader = socmem.open_region("frames", config=config, read_only=True)
    frames.store(0, 3)
    assert reader.array()[0] == 3
    with pytest.raises(socmem.RefusedError, match="read-only"):
        reader.write(b"x")
    with pytest.raises(ValueError, match="WRITEABLE"):
        reader.array().setflags(write=True)


def test_another_thread_runs_during_a_wait(frames):
    threading.Timer(0.05, frames.store, (128, 6)).start()
    frames.wait(128, mask=2, value=2, timeout_ms=30_000)
    assert frames.load(128) == 6


@pytest.mark.parametrize(
    ("misuse", "cause"),
    [
        (lambda it: it.array(shape=SIZE + 1), "do not fit"),
        (lambda it: it.array(shape=(1 << 40, 1 << 40)), "do not fit"),
        (lambda it: it.array(offset=SIZE + 1), "do not fit"),
        (lambda it: it.array(shape=(-1, 4)), "from 0"),
        (lambda it: it.array("uint32", offset=2), "not aligned"),
        (lambda it: it.array(object), "cannot lie"),
        (lambda it: it.write(b"ab", offset=SIZE - 1), "do not fit"),
        (lambda it: it.write(b"a", offset=-1), "from 0"),
        (lambda it: it.write(b"a", offset=1 << 64), "from 0"),
        (lambda it: it.write(np.ones((4, 4))[:, 1]), "not contiguous"),
        (lambda it: it.write(np.ones((4, 4), order="F")), "not contiguous"),
        (lambda it: it.write("text"), "array or bytes"),
        (lambda it: it.write(it.array(shape=8), offset=4), "overlap"),
        (lambda it: it.read_into(b"fixed"), "cannot be written"),
        (lambda it: it.read_into(np.empty(2, object)), "Python objects"),
        (lambda it: it.sync_for_cpu(0, SIZE + 1), "do not fit"),
        (lambda it: it.wait(2, 1, 1, 10), "not aligned"),
        (lambda it: it.wait(0, 1, 1, 150), "after 150 ms"),
        (lambda it: it.wait_interrupt(10), "only a region in a UIO map"),
    ],
)
def test_bad_input_names_its_cause_and_writes_nothing(frames, config, misuse, cause):
    with pytest.raises(socmem.Error, match=cause):
        misuse(frames)
    assert contents(config) == bytes(SIZE)


@pytest.mark.parametrize("spelled", [str, os.fsencode, lambda it: it])
def test_a_path_needs_no_configuration(config, spelled):
    with socmem.open(spelled(config.with_name("frames.bin"))) as frames:
        frames.write(b"abc")
    with socmem.open_region("frames", config=spelled(config)) as frames:
        assert bytes(frames.array(shape=3)) == b"abc"
    with pytest.raises(socmem.RefusedError, match="No such file"):
        socmem.open(spelled(config.with_name("other.bin")))


@pytest.mark.parametrize(
    "misuse",
    [
        lambda it: it.write(b"x", offset=SIZE),
        lambda it: it.load(SIZE),
        lambda it: it.array(shape=SIZE + 1),
        lambda it: it.wait(0, 1, 1, 0),
    ],
)
def test_an_exception_that_lives_on_keeps_no_lock(config, misuse):
    with pytest.raises(socmem.Error) as kept, socmem.open_region("frames", config) as frames:
        misuse(frames)
    with socmem.open_region("frames", config) as again:
        assert (len(again), bool(kept.traceback)) == (SIZE, True)


def test_a_subarray_type_adds_its_sides(frames):
    assert frames.array(dtype="(2,3)u2", shape=5).shape == (5, 2, 3)


def test_a_daemonised_program_opens_a_second_range_and_its_first_again_once_that_is_closed(config):
    script = """if True:
        import os, socmem, sys
        first = socmem.open(sys.argv[1] + ":0+4K")
        reader, writer = os.pipe()
        if os.fork():
            os._exit(0)
        os.close(writer)
        os.read(reader, 1)
        second = socmem.open(sys.argv[1] + ":8K+8K")
        try:
            socmem.open(sys.argv[1] + ":0+4K")
        except socmem.BusyError:
            first.close()
            print(len(second), len(socmem.open(sys.argv[1] + ":0+4K")))
    """
    command = [sys.executable, "-c", script, config.with_name("frames.bin")]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.stdout == "8192 4096\n", done.stderr
