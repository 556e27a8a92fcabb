"""The schema of `world.sqlite`, its migrations, and read-only access to it."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from streetlore.core.errors import InputError
from streetlore.formats.files import format_sqlite_uri

DATABASE_FILENAME = "world.sqlite"
WORLD_ENTRY_NAMES = (DATABASE_FILENAME, "review.sqlite", "images", "cache")
FORMAT_VERSION = 4
_APPLICATION_ID = 0x53744C72  # "StLr" in ASCII.

_LANDMARKS_TABLE = """TABLE landmarks (
    id TEXT PRIMARY KEY, kind TEXT NOT NULL, lat REAL NOT NULL, lon REAL NOT NULL, height_m REAL,
    confidence REAL NOT NULL, radius_m REAL NOT NULL
)"""
# The column `doubtful` holds `uncertain_boxes`, as a JSON list of [kind, left, top, right, bottom].
_BLUR_SEARCHES_TABLE = """TABLE blur_searches (
    pano TEXT PRIMARY KEY, regions TEXT NOT NULL, doubtful TEXT NOT NULL
)"""
# The column `origin` identifies the image that the release last provided, if that is known.
_RELEASE_MEMBERS_TABLE = (
    "TABLE release_members (release TEXT NOT NULL, pano TEXT NOT NULL, origin TEXT)"
)
# For each format version, the SQL that makes it read like the next. These create only temporary
# objects, so that read-only worlds open too; the file is upgraded when the world is next written.
_MIGRATIONS = {
    1: f"CREATE TEMP {_LANDMARKS_TABLE}",
    2: f"CREATE TEMP {_BLUR_SEARCHES_TABLE}",
    # Any imported release may have listed any id that was not derived from a filename.
    3: """CREATE TEMP VIEW release_members AS
        SELECT r.key, p.id, CASE WHEN p.release = r.key THEN p.origin END
        FROM json_each((SELECT value FROM meta WHERE key = 'releases')) AS r, main.panoramas AS p
        WHERE p.provider NOT IN ('photos', 'video')""",
}
# The format version that added each later column of the table `panoramas`.
_COLUMN_VERSIONS = {"captured_corrected": 3, "position_source": 4, "perceptual_hash": 4}

SCHEMA = f"""
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE panoramas (
    row INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, lat REAL NOT NULL, lon REAL NOT NULL,
    heading_deg REAL NOT NULL, pitch_deg REAL NOT NULL, roll_deg REAL NOT NULL, altitude_m REAL,
    heading_source TEXT NOT NULL, heading_check TEXT, tag_heading_deg REAL, tag_source TEXT,
    provider TEXT NOT NULL, source TEXT, sequence TEXT, captured TEXT, credit TEXT, licence TEXT,
    release TEXT, image TEXT, linked TEXT, origin TEXT, blurred TEXT, width_px INTEGER,
    height_px INTEGER, fov_deg REAL, crop_left REAL NOT NULL, crop_top REAL NOT NULL,
    crop_width REAL NOT NULL, crop_height REAL NOT NULL, captured_corrected TEXT,
    position_source TEXT, perceptual_hash TEXT
);
CREATE TABLE links (
    source INTEGER NOT NULL REFERENCES panoramas, target INTEGER NOT NULL REFERENCES panoramas,
    heading_deg REAL NOT NULL
);
CREATE TABLE objects (
    id INTEGER PRIMARY KEY, kind TEXT NOT NULL, colour TEXT NOT NULL, lat REAL NOT NULL,
    lon REAL NOT NULL, height_m REAL NOT NULL
);
CREATE {_LANDMARKS_TABLE};
CREATE TABLE scene (content BLOB NOT NULL);
CREATE TABLE blurs (
    pano TEXT NOT NULL, kind TEXT NOT NULL, "left" REAL NOT NULL, top REAL NOT NULL,
    "right" REAL NOT NULL, bottom REAL NOT NULL
);
CREATE {_BLUR_SEARCHES_TABLE};
CREATE {_RELEASE_MEMBERS_TABLE};
CREATE TABLE takedowns (mark TEXT PRIMARY KEY, public INTEGER NOT NULL);
"""


@contextmanager
def open_database(directory: Path) -> Iterator[sqlite3.Connection]:
    """Yield a read-only connection to the world in `directory`, migrated to `FORMAT_VERSION`.

    Raises:
        InputError: The database is missing, foreign or too new, or any query on it fails.
    """
    path = directory / DATABASE_FILENAME
    if not path.is_file():
        cause = "no such world"
        if directory.exists():
            cause = f"this is not a world: it has no {DATABASE_FILENAME}"
        raise InputError(
            f"{directory}: {cause}. Create one with `streetlore world paint` or `world import`."
        )
    uri = format_sqlite_uri(path.resolve(), "mode=ro")
    try:
        with closing(sqlite3.connect(uri, uri=True)) as database:
            _validate_header(database, path)
            _migrate_schema(database)
            yield database
    except sqlite3.Error as error:
        raise InputError(
            f"{path}: this file is corrupt or is not a world's database ({error}). "
            "Restore it from a backup, or create the world again."
        ) from None


def read_format_version(database: sqlite3.Connection) -> int:
    """Return the format version that is stored in `database`."""
    return int(database.execute("PRAGMA user_version").fetchone()[0])


def _validate_header(database: sqlite3.Connection, path: Path) -> None:
    application_id = database.execute("PRAGMA application_id").fetchone()[0]
    if application_id != _APPLICATION_ID:
        raise InputError(
            f"{path}: Streetlore did not make this file: its application_id is "
            f"{application_id:#x}, expected {_APPLICATION_ID:#x}. Check the path."
        )
    if (version := read_format_version(database)) > FORMAT_VERSION:
        raise InputError(
            f"{path}: the world has format {version}, but this Streetlore reads formats up to "
            f"{FORMAT_VERSION}. Upgrade Streetlore."
        )


def _migrate_schema(database: sqlite3.Connection) -> None:
    stored_version = read_format_version(database)
    for version in range(max(stored_version, 1), FORMAT_VERSION):
        database.executescript(_MIGRATIONS[version])
    missing_columns = ", ".join(
        f"NULL AS {name}" for name, version in _COLUMN_VERSIONS.items() if version > stored_version
    )
    if missing_columns:
        database.execute(
            f"CREATE TEMP VIEW panoramas AS SELECT *, {missing_columns} FROM main.panoramas"  # noqa: S608
        )
