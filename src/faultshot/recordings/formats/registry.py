"""Which format a file has, by its first bytes or else by its suffix, and the adapter that reads it."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name

from faultshot.recordings.recording import ReadOptions
from faultshot.recordings.source import Source

_HEAD_BYTES = 1024


@dataclass(frozen=True)
class Format:
    name: str
    """As messages call a file of it."""
    suffixes: str
    """Separated by spaces."""
    signature: bytes = b"(?!)"
    """A pattern that the first bytes match."""
    adapter: str = ""
    """`module:function` in this package; empty for a format that is not read."""
    way_out: str = ""
    """What to do with a file that is not read."""
    is_recording: bool | None = True
    """None where only reading the file can tell."""

    def matches(self, head: bytes) -> bool:
        return bool(re.match(self.signature, head, re.DOTALL))

    def opener(self) -> Callable[[Path, ReadOptions], Source]:
        return resolve_name(f"{__package__}.{self.adapter}")


_ZIP, _OFFICE = rb"PK\x03\x04", rb"PK\x03\x04|\xd0\xcf\x11\xe0"

WAV = Format("WAV", ".wav .wave .rf64 .bwf", rb"(RIFF|RF64|BW64)....WAVE", "wav:open_wav")
WORKBOOK = Format("a workbook", ".xlsx .xlsm .xlsb .xls .ods", _OFFICE, "workbook:open_workbook")
TEXT = Format("text", ".csv .tsv .txt .dat .lvm .jsonl .ndjson", adapter="text:open_text")
_OTHER_TEXT = Format("text", "", adapter=TEXT.adapter, is_recording=None)

_AUDIO = (
    WAV,
    Format("FLAC or Ogg audio", ".flac .ogg .oga .opus", rb"fLaC|OggS", "audio:open_audio"),
    Format("audio", ".aif .aiff .aifc .au .w64", rb"FORM....AIF|RIFX|riff\x2e|\.snd\0", "audio:open_audio"),
    Format(
        "compressed audio",
        ".mp3 .m4a .aac .3gp .amr .wma .caf",
        rb"ID3[\2-\4]|\0...ftyp(?!hei|mif|avif)|#!AMR|caff\0|\x30\x26\xb2\x75",
        "media:open_media",
    ),
)
_READ = (
    *_AUDIO,
    Format(
        "a video",
        ".mp4 .mov .webm .mkv .avi",
        rb"\x1a\x45\xdf\xa3|\0...ftyp(?!hei|mif|avif)",
        "media:open_media",
        is_recording=None,
    ),
    Format("a MAT file", ".mat", rb"MATLAB \d\.\d MAT-file", "mat:open_mat"),
    Format("HDF5", ".h5 .hdf5 .hdf", rb"\x89HDF", "hdf5:open_hdf5"),
    Format("TDMS", ".tdms", rb"TDSm", "tdms:open_tdms"),
    Format(
        "UFF",
        ".uff .unv .uff58",
        rb"\s*    -1 *\r?\n {2,4}(15|18|55|58|82|151|164|1858|2411)(b| *\r?\n)",
        "uff:open_uff",
    ),
    Format("Parquet", ".parquet .pq", rb"PAR1[\x00-\x1f]", "parquet:open_parquet"),
    Format("a NumPy array", ".npy", rb"\x93NUMPY", "numpy_files:open_npy"),
    Format("NumPy arrays", ".npz", _ZIP + rb".{26}[ -~]{1,80}\.npy", "numpy_files:open_npz"),
    Format(
        "a compressed file",
        "",
        rb"\x1f\x8b|BZh\d1AY|\xfd7zXZ",
        "compressed:open_compressed",
        is_recording=None,
    ),
    WORKBOOK,
    TEXT,
)
_EXPORT = "export it as CSV, WAV or MAT with the program that wrote it"
_OTHER_RECORDINGS = tuple(
    Format(name, suffixes, signature, way_out=way_out)
    for name, suffixes, signature, way_out in [
        (
            "a Python pickle",
            ".pkl .pickle",
            rb"\x80[\4\5]\x95",
            "loading it could run code. Save it as NPY or Parquet",
        ),
        ("Arrow or Feather", ".arrow .feather", rb"ARROW1", "save it as Parquet"),
        (
            "an ASAM MDF file",
            ".mf4 .mdf",
            rb"(MDF|UnFinMF) +\d",
            "export it as CSV or Parquet, as asammdf can",
        ),
        ("a ROS bag", ".bag .mcap .db3", rb"#ROSBAG|\x89MCAP", "export the sensor's topic as CSV"),
        ("a flight log", ".ulg", rb"ULog\x01", "export the sensor's topic as CSV, as ulog2csv does"),
        ("CBOR", ".cbor", rb"[\xa1-\xbf]iprotected", "export it from Edge Impulse as JSON"),
        ("a Dewesoft file", ".dxd .dxz .d7d", rb"MULTI_STREAM_FILE", _EXPORT),
        ("an imc file", "", rb"\|CF,\d", _EXPORT),
        ("an enDAQ file", ".ide", b"(?!)", _EXPORT),
        ("a WinDaq file", ".wdq .wdh", b"(?!)", _EXPORT),
        ("an oscilloscope's own file", ".wfm .isf .trc .psdata", rb"..:WFM#|:WFMP|.{0,16}WAVEDESC", _EXPORT),
        (
            "audio with no header",
            ".pcm",
            b"(?!)",
            "convert it to WAV, or give it to `faultshot watch` with --raw",
        ),
        ("a Numbers spreadsheet", ".numbers", _ZIP + rb".{26}Index/", "export it as XLSX or CSV"),
    ]
)
_NO_RECORDINGS = tuple(
    Format(name, suffixes, signature, way_out=way_out, is_recording=False)
    for name, suffixes, signature, way_out in [
        (
            "a picture",
            ".png .jpg .jpeg .gif .bmp .tif .tiff .svg .webp .heic .fig",
            rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|\0...ftyp",
            "give the recording that it shows",
        ),
        (
            "a document or a program",
            ".md .rst .pdf .doc .docx .ppt .pptx .rtf .html .htm .tex .py .ipynb .m .ino .sh .yaml .yml .toml .ini",
            rb"%PDF-|" + _OFFICE,
            "give the file that the logger saved",
        ),
        (
            "an archive",
            ".zip .7z .rar .tar .tgz .zst",
            _ZIP + rb"|7z\xbc|Rar!|\x28\xb5\x2f\xfd|.{257}ustar",
            "unpack it",
        ),
        ("a model's weights", ".pt .pth .ckpt .safetensors .onnx", _ZIP, "give a recording"),
        ("XML", ".xml .tdm", rb"(\xef\xbb\xbf)?<\?xml", _EXPORT),
        ("an SQLite database", ".sqlite", rb"SQLite format 3", "export the table of samples as CSV"),
        ("the index of a TDMS file", ".tdms_index", rb"TDSh", "give the .tdms file beside it"),
    ]
)
FORMATS = (*_READ, *_OTHER_RECORDINGS, *_NO_RECORDINGS)

AUDIO_SUFFIXES = tuple(suffix for format_ in _AUDIO for suffix in format_.suffixes.split())
_BY_SUFFIX = {suffix: format_ for format_ in FORMATS for suffix in format_.suffixes.split()}


def by_suffix(path: Path) -> Format | None:
    """What log rotation appends, as in run.csv.1 and run.csv.2.gz, is passed over."""
    return _BY_SUFFIX.get(Path(re.sub(r"(?i)(?<=.)(\.\d+)?(\.(gz|bz2|xz))?$", "", path.name)).suffix.lower())


def by_signature(head: bytes) -> Format | None:
    return next((format_ for format_ in FORMATS if format_.matches(head)), None)


def read_head(path: Path) -> bytes:
    """A pipe is not looked into, since that would use it up."""
    if path.is_fifo():
        return b""
    with path.open("rb") as file:
        return file.read(_HEAD_BYTES)


def identify(path: Path) -> Format:
    """The suffix settles only what the first bytes leave open. A file that shows no other format is text."""
    head, named = read_head(path), by_suffix(path)
    if named and named.matches(head):
        return named
    return by_signature(head) or named or _OTHER_TEXT
