import hashlib
import io
import json
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from faultshot.cli.main import main
from faultshot.data.download import MACHINES, archives_of

FAN = "/record/7882613/files/dev_fan.zip"
CLIPS = ["fan/train/a.wav", "fan/test/b.wav", "fan/attributes_00.csv"]
FAN_FILES = {f"dev_data/raw/{name}" for name in CLIPS}


def packed(names):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as file:
        for name in names:
            file.writestr(name, f"content of {name}")
    return buffer.getvalue()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        files = self.server.files
        if "faultshot" not in self.headers["User-Agent"]:
            self.send_error(403)
        elif self.path.startswith("/api/records/") and self.server.sums is not None:
            sums = {path: hashlib.md5(data).hexdigest() for path, data in files.items()} | self.server.sums
            listed = [
                {"key": path.rpartition("/")[2], "checksum": f"md5:{md5}"} for path, md5 in sums.items()
            ]
            self.answer(200, json.dumps({"files": listed}).encode())
        elif self.path in files:
            start = int(self.headers.get("Range", "bytes=0-")[6:-1]) * self.server.ranges
            self.server.asked.append((self.path, start))
            self.answer(
                416 if start >= len(files[self.path]) else 206 if start else 200, files[self.path][start:]
            )
        else:
            self.send_error(404)

    def answer(self, status, data):
        self.send_response(status)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data[: len(data) // 2] if self.path in self.server.cut else data)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.cut, server.asked = {FAN: packed(CLIPS)}, set(), []
        server.sums, server.ranges = {}, True
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def download(server, out, *machines):
    chosen = ["--machine", *machines] if machines else []
    return main(
        ["download", "dcase2023", f"--out={out}", f"--host=http://127.0.0.1:{server.server_port}", *chosen]
    )


def files_in(folder):
    return {
        path.relative_to(folder).as_posix()
        for path in folder.rglob("*")
        if path.is_file() and path.name != "lock"
    }


def test_all_machines_land_in_the_baselines_layout(server, tmp_path):
    for archive in archives_of(MACHINES):
        names = [f"{archive.machine}/{split}/a.wav" for split in archive.splits]
        server.files[f"/record/{archive.record}/files/{archive.name}"] = packed(names)
    assert download(server, tmp_path) == 0
    assert len(files_in(tmp_path)) == 28
    assert {"dev_data/raw/ToyCar/test/a.wav", "eval_data/raw/Vacuum/train/a.wav"} < files_in(tmp_path)
    assert ("/record/7860847/files/eval_data_Vacuum_test.zip", 0) in server.asked


@pytest.mark.parametrize("ranges", [True, False])
def test_an_interrupted_download_goes_on_and_fetches_nothing_twice(server, tmp_path, capsys, ranges):
    server.ranges = ranges
    valve = FAN.replace("fan", "valve")
    server.files[valve] = packed(
        ["valve/train/a.wav", "valve/test/b.wav", *(f"{n}.txt" for n in range(3000))]
    )
    server.cut.add(valve)
    assert download(server, tmp_path, "FAN", "valve") == 2
    assert "run the command again" in capsys.readouterr().err
    assert files_in(tmp_path) == FAN_FILES | {".download/dev_valve.zip"}
    server.cut.clear()
    assert download(server, tmp_path, "fan", "valve") == 0
    assert [path for path, _ in server.asked] == [FAN, valve, valve]
    assert (server.asked[-1][1] > 0) == ranges
    assert (tmp_path / "dev_data/raw/valve/test/b.wav").read_text() == "content of valve/test/b.wav"


@pytest.mark.parametrize(
    "data",
    [b"<html>Busy</html>", packed(CLIPS).replace(b"content", b"CONTENT"), packed(CLIPS[:1])],
    ids=["page", "checksum", "no test clips"],
)
def test_a_damaged_archive_leaves_nothing(server, tmp_path, capsys, data):
    server.files[FAN] = data
    assert download(server, tmp_path, "fan") == 2
    assert "dev_fan.zip arrived damaged" in capsys.readouterr().err
    assert not files_in(tmp_path)


def test_an_archive_that_is_not_the_published_one_is_refused(server, tmp_path, capsys):
    server.sums[FAN] = 32 * "0"
    assert download(server, tmp_path, "fan") == 2
    assert "MD5" in capsys.readouterr().err and not files_in(tmp_path)


def test_a_mirror_without_sums_serves_and_a_whole_archive_is_not_fetched_again(server, tmp_path, capsys):
    server.sums = None
    (tmp_path / ".download").mkdir()
    (tmp_path / ".download/dev_fan.zip").write_bytes(server.files[FAN])
    assert download(server, tmp_path, "fan") == 0
    assert "no MD5" in capsys.readouterr().out and files_in(tmp_path) == FAN_FILES
    assert server.asked == [(FAN, len(server.files[FAN]))]


def test_an_archive_cannot_write_elsewhere(server, tmp_path):
    server.files[FAN] = packed([*CLIPS, "../../../train/out.wav", f"{tmp_path}/out.wav", "fan/train/run.sh"])
    assert download(server, tmp_path / "out", "fan") == 0
    assert files_in(tmp_path) == {f"out/{name}" for name in FAN_FILES}


def test_an_unknown_machine_is_refused_before_any_request(server, tmp_path, capsys):
    assert download(server, tmp_path, "fan", "pump") == 2
    assert "no machine 'pump'" in capsys.readouterr().err
    assert not server.asked
