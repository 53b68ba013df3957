from faultshot.recordings.folders import list_folders, list_recordings, walk_folder
from tests.recordings.logs import CLEAN, TWO_SENSORS, save

PROSE = "Run 3 was taken on 2 March.\nThe belt had 4 teeth missing, and we stopped at 10:15.\n"


def test_folders_are_listed_in_natural_order_without_strays(tmp_path):
    strays = [".DS_Store", "._run1.wav", "README.txt", "notes.txt", "~$run2.csv", "photo.jpg", "Thumbs.db"]
    for name in ["run10.csv", "Run2.WAV", "run1.npy", *strays]:
        (tmp_path / name).touch()
    for name in ["load10", "load9", "__MACOSX", ".git"]:
        (tmp_path / name).mkdir()
    assert [path.name for path in list_recordings(tmp_path)] == ["run1.npy", "Run2.WAV", "run10.csv"]
    assert [path.name for path in list_folders(tmp_path)] == ["load9", "load10"]


def test_what_reads_or_should_is_a_recording_and_the_rest_is_counted(tmp_path):
    inner = tmp_path / "a" / "b"
    inner.mkdir(parents=True)
    (inner / "loop").symlink_to(tmp_path)
    readable = ["a.log", "a.dat", "a.csv.1", "note_rattle.csv", "notes_2.txt", "2004.02.12.10.32.39"]
    recordings = [save(inner, CLEAN, name) for name in readable] + [save(inner, TWO_SENSORS, "two.log")]
    recordings += [save(tmp_path, PROSE, name) for name in ("broken.csv", "broken.wav", "broken.txt")]
    others = [save(inner, PROSE, name) for name in ("README.md", "notes.txt", "install.log", "NEWS")]
    others += [save(tmp_path, CLEAN, ".hidden.csv"), save(tmp_path, b"\x89PNG\r\n", "photo")]
    program = "".join(
        f"2026-03-02 09:04:{i:02} INFO worker {i % 7} finished its job in {i}.5 s\n" for i in range(60)
    )
    others.append(save(tmp_path, program, "program.log"))
    found = walk_folder(tmp_path)
    assert (sorted(found.recordings), sorted(found.passed_over)) == (sorted(recordings), sorted(others))
