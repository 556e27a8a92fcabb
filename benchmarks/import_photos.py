"""The rate of importing 5760x2880 photos, relative to only decoding them on the same cores (Linux).

The photos are copies of one real drive's, each with distinct pixels, position and time.
"""

import io
import shutil
import time
from pathlib import Path

from common import build_parser, measure_command, print_result
from PIL import Image
from PIL.ExifTags import GPS, IFD, Base

from streetlore.core.jit import map_on_threads
from streetlore.views.jpeg import strip_metadata

PHOTO_COUNTS = (200, 2000)  # Two sizes show whether time or memory grows faster than the count.
DECODE_SAMPLE_COUNT = 200  # Enough photos for a stable decoding rate.
LATITUDE_STEP_ARCSEC = 0.58  # 18 m, the spacing of the real drive.
START_OF_IMAGE_BYTES = 2
EXIF_MARKER = b"\xff\xe1"
QUANTIZATION_TABLE_MARKER = b"\xff\xdb"
LAST_QUANTIZERS_OFFSET = 67  # From the marker to the table's two highest frequencies.
QUANTIZER_VALUE_COUNT = 250  # Each is one byte, and must not be 0.


def encode_exif_segment(photo_index: int) -> bytes:
    """Return the JPEG segment with the position and time of photo `photo_index` of the drive."""
    exif = Image.Exif()
    latitude_dms = (43, *divmod(photo_index * LATITUDE_STEP_ARCSEC, 60))
    exif.get_ifd(IFD.GPSInfo).update({GPS.GPSLatitude: latitude_dms, GPS.GPSLongitude: (1, 27, 0)})
    minutes, seconds = divmod(photo_index, 60)
    exif.get_ifd(IFD.Exif)[Base.DateTimeOriginal] = f"2023:11:06 15:{minutes:02d}:{seconds:02d}"
    payload = exif.tobytes()
    return EXIF_MARKER + (len(payload) + 2).to_bytes(2) + payload


def make_distinct_jpeg(content: bytes, photo_index: int) -> bytes:
    """Return `content` with `photo_index` in two quantisers, which barely changes the image."""
    offset = content.index(QUANTIZATION_TABLE_MARKER) + LAST_QUANTIZERS_OFFSET
    quantizers = bytes(1 + digit for digit in divmod(photo_index, QUANTIZER_VALUE_COUNT))
    return content[:offset] + quantizers + content[offset + len(quantizers) :]


def write_drive(source_directory: Path, output_directory: Path, photo_count: int) -> list[Path]:
    """Write `photo_count` variants of the photos in `source_directory` to `output_directory`."""
    originals = [
        strip_metadata(path.read_bytes()) for path in sorted(source_directory.glob("*.jpg"))
    ]
    shutil.rmtree(output_directory, ignore_errors=True)
    output_directory.mkdir(parents=True)
    for index in range(photo_count):
        content = make_distinct_jpeg(originals[index % len(originals)], index)
        header, body = content[:START_OF_IMAGE_BYTES], content[START_OF_IMAGE_BYTES:]
        path = output_directory / f"{index:05d}.jpg"
        path.write_bytes(header + encode_exif_segment(index) + body)
    return sorted(output_directory.iterdir())


def measure_decode_rate(paths: list[Path]) -> float:
    """Return how many of the photos in `paths` all cores decode per second."""
    start_s = time.perf_counter()
    for _ in map_on_threads(lambda path: Image.open(io.BytesIO(path.read_bytes())).load(), paths):
        pass
    return len(paths) / (time.perf_counter() - start_s)


def main() -> None:
    """Print the rates and the peak memory for each of `PHOTO_COUNTS`."""
    options = build_parser(__doc__).parse_args()
    photo_directory = options.work / "photos"
    world_path = options.work / "photo-world"
    for photo_count in PHOTO_COUNTS:
        paths = write_drive(options.data / "photos/toulouse", photo_directory, photo_count)
        decode_rate = measure_decode_rate(paths[:DECODE_SAMPLE_COUNT])
        usage = measure_command("world", "import", world_path, photo_directory)
        import_rate = photo_count / usage["seconds"]
        stored_count = len(list(world_path.glob("images/*")))
        print_result(
            f"{stored_count} photos",
            {
                "imported_per_s": round(import_rate, 2),
                "decoded_per_s": round(decode_rate, 2),
                "ratio": round(import_rate / decode_rate, 2),
                "peak_mb": usage["peak_mb"],
            },
        )
        shutil.rmtree(world_path)
    shutil.rmtree(photo_directory)


if __name__ == "__main__":
    main()
