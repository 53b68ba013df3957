"""A saved monitor survives kills, full disks, rival writers and later releases."""

import errno
import itertools
import json
import os
import shutil
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from faultshot import InputError, Monitor
from faultshot.monitor import storage
from faultshot.parts.digest import digest
from tests.machines import default_monitor, hum, recording


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    monitor = default_monitor([recording(hum("healthy", seed=100))])
    monitor.enroll("rattle", recording(hum("rattle", 5)))
    monitor.save(folder := tmp_path_factory.mktemp("saved"))
    return monitor, folder


@pytest.fixture
def folder(original, tmp_path):
    return shutil.copytree(original[1], tmp_path / "model")


def enroll(folder, label, seed=0):
    with Monitor.editing(folder) as monitor:
        monitor.enroll(label, recording(hum("squeal", 3, seed)))


def swap_rattle_for_squeal(folder):
    with Monitor.editing(folder) as monitor:
        monitor.remove("rattle")
        monitor.enroll("squeal", recording(hum("squeal", 3)))


def test_a_loaded_monitor_gives_the_same_verdicts_and_keeps_enrolled_samples(original, folder):
    loaded = Monitor.load(folder)
    for name in ("healthy", "rattle", "squeal"):
        signal = recording(hum(name, 5, seed=1))
        assert loaded.predict(signal) == original[0].predict(signal)
    np.testing.assert_array_equal(loaded.enrolled()["rattle"][0].segments[0], hum("rattle", 5))


def test_it_keeps_enough_samples_to_be_fitted_anew(folder):
    loaded = Monitor.load(folder)
    anew = default_monitor(loaded.healthy_excerpts(), 256)
    anew.enroll("rattle", loaded.enrolled()["rattle"])
    labels = [anew.predict(recording(hum(name, 5, seed=1))).label for name in ("healthy", "rattle", "squeal")]
    assert labels == ["healthy", "rattle", "unknown"]


@pytest.mark.parametrize(("most", "kept"), [(0, 0), (9000, 8192)])
def test_the_healthy_samples_that_it_keeps_are_bounded(most, kept):
    monitor = default_monitor([recording(hum("healthy", 60))], 512, f"+monitor.kept_values={most}")
    assert sum(one.length for one in monitor.healthy_excerpts()) == kept


def test_its_constants_are_saved_with_it(tmp_path):
    default_monitor([recording(hum("healthy"))], 512, "+monitor.least_judged=0.9").save(tmp_path)
    assert Monitor.load(tmp_path).contents.settings.least_judged == 0.9


def test_removing_a_condition_removes_its_samples_and_nothing_of_the_users(folder):
    (folder / "mine.safetensors").write_text("notes")
    before = {path.name for path in folder.iterdir()}
    with Monitor.editing(folder) as monitor:
        monitor.remove("rattle")
    (gone,) = before - {path.name for path in folder.iterdir()}
    assert gone != "mine.safetensors"
    assert Monitor.load(folder).conditions == ["healthy"]


@pytest.mark.parametrize("damage", ["flip", "truncate", "empty", "delete"])
def test_damage_to_any_file_gets_a_clear_message(folder, damage):
    for path in folder.glob("[!.]*"):
        data = path.read_bytes()
        at = data.index(b"512") if path.name == storage.MANIFEST else len(data) - 1
        flipped = data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]
        path.write_bytes({"flip": flipped, "truncate": data[:-9]}.get(damage, b""))
        if damage == "delete":
            path.unlink()
        with pytest.raises(InputError, match=r"is damaged|is not a saved monitor"):
            Monitor.load(folder)
        path.write_bytes(data)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda manifest: manifest.update(format=storage.FORMAT + 1), "upgrade faultshot"),
        (lambda manifest: manifest["method"]["parts"].update(kind="os.system"), "No installed package"),
        (lambda manifest: manifest["method"]["parts"]["settings"].update(novel=1), "upgrade faultshot"),
        (lambda manifest: manifest["method"].update(tensors="../elsewhere"), "not one of its own"),
    ],
)
def test_a_monitor_from_elsewhere_gets_a_clear_message(folder, change, message):
    manifest = json.loads((folder / storage.MANIFEST).read_text())
    del manifest["checksum"]
    change(manifest)
    (folder / storage.MANIFEST).write_text(json.dumps(manifest | {"checksum": digest(manifest)}))
    with pytest.raises(InputError, match=message):
        Monitor.load(folder)


def test_the_folder_above_a_monitor_points_to_it(folder):
    with pytest.raises(InputError, match=f"give {folder}"):
        Monitor.load(folder.parent)


def test_a_full_disk_loses_nothing(folder, monkeypatch):
    def fsync(_):
        if next(calls) == failing:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", fsync)
    for failing in (0, 1):  # noqa: B007
        calls = itertools.count()
        with pytest.raises(InputError, match="No space left"):
            swap_rattle_for_squeal(folder)
        assert Monitor.load(folder).conditions == ["healthy", "rattle"]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize(("call", "number"), [("fsync", 0), ("replace", 0), ("replace", 1), ("unlink", 2)])
def test_a_kill_leaves_a_whole_monitor_and_no_lock(folder, call, number):
    if not (child := os.fork()):
        real, calls = getattr(os, call), itertools.count()
        setattr(
            os, call, lambda *a: os.kill(os.getpid(), signal.SIGKILL) if next(calls) == number else real(*a)
        )
        try:
            swap_rattle_for_squeal(folder)
        finally:
            os._exit(0)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGKILL
    survivor = "squeal" if call == "unlink" else "rattle"
    enroll(folder, "later", seed=1)
    assert Monitor.load(folder).conditions == ["healthy", survivor, "later"]
    assert len(list(folder.glob("*.safetensors"))) == 5


def test_enrolls_at_once_all_count(folder):
    labels = [f"fault {number}" for number in range(4)]
    together = threading.Barrier(len(labels))

    def race(number):
        together.wait()
        enroll(folder, labels[number], number)

    with ThreadPoolExecutor(len(labels)) as pool:
        list(pool.map(race, range(len(labels))))
    assert sorted(Monitor.load(folder).conditions) == [*labels, "healthy", "rattle"]


def test_a_reader_that_a_writer_overtakes_gets_the_new_monitor(folder, monkeypatch):
    def overtaken(folder):
        manifest = read_manifest(folder)
        monkeypatch.undo()
        swap_rattle_for_squeal(folder)
        return manifest

    read_manifest = storage.read_manifest
    monkeypatch.setattr(storage, "read_manifest", overtaken)
    assert Monitor.load(folder).conditions == ["healthy", "squeal"]


def test_a_stale_copy_does_not_overwrite_a_later_enrolment(folder):
    stale = Monitor.load(folder)
    enroll(folder, "squeal")
    with pytest.raises(InputError, match="has changed since"):
        stale.save(folder)
