"""Reading tables in the dialects that people and programs write."""

import numpy as np
import pytest

from streetlore import InputError
from streetlore.formats import tables
from streetlore.formats.table_layout import Column
from streetlore.formats.table_rows import MAX_LINE_CHARACTERS
from streetlore.formats.tables import encode_table, read_table

COLUMNS = (
    Column("id"),
    Column("latitude", ("lat",), (-90, 90)),
    Column("longitude", ("lon",), (-180, 180)),
)


def parse_table(directory, content):
    """Write `content`, text or bytes, to a file in `directory` and read `COLUMNS` from it."""
    path = directory / "table.txt"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_table(path, COLUMNS)


@pytest.mark.parametrize(
    "content",
    [
        "a,1.5,-2.25\n-b,3,4\n",
        "\ufeffa,1.5,-2.25\r\n-b,3,4",
        "a;1,5;-2,25\n-b;3;4\n",
        "a\t1.5\t-2.25\n-b\t3\t4\n",
        "a  1.5   -2.25\n-b 3 4\n",
        '"a", "1,5", "-2,25"\n"-b","3","4"\n',
        "\n\na , 1.5 , -2.25,,\n,,,\n-b,3,4\n\n",
        "Survey of 2 May, by the lab\n\nID,Lat,Lon\na,1.5,-2.25\n-b,3,4\n",
        "# made by hand\nLON,note,id,Latitude\n-2.25,x,a,1.5\n4,,-b,3\n",
        "a,1.5,-2.25,seen\n-b,3,4,unseen\n",
        ",a,1.5,,-2.25\n,-b,3,,4\n",
    ],
)
def test_dialects_parse_to_equal_values(tmp_path, content):
    table = parse_table(tmp_path, content)

    assert table.text["id"] == ["a", "-b"]
    assert table.numbers["latitude"].tolist() == [1.5, 3]
    assert table.numbers["longitude"].tolist() == [-2.25, 4]


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [
        ("a,1,2\nb,91,2\n", "line 2: latitude is '91'"),
        ("a,1,2\nb,nan,2\n", "line 2: latitude is 'nan'"),
        ("a,1\nb,1,2\n", "line 1: a value is missing"),
        ("a,1,2\nb,,2\n", "line 2: a value is missing"),
        ("id,lat,x\na,1,2\n", "no column named longitude"),
        ("a,40,7,-73,9\n", "commas seem to mark both"),
        ("a,1,2\n".encode("utf-16"), "not UTF-8"),
        ("a,n/a,n/a\nb,1,2\n", "line 1: latitude is 'n/a'"),
        ("nothing\n", "no row has the expected numbers"),
    ],
)
def test_invalid_table_error_states_the_cause(tmp_path, content, expected_message):
    with pytest.raises(InputError, match=expected_message):
        parse_table(tmp_path, content)


@pytest.mark.parametrize(
    "content",
    [
        "#a,1.5,-2.25\n#b,3,4\n",
        "id,lat,lon\n#a,1.5,-2.25\n# c,5,6\n#so far, so good, then\n#b,3,4\n",
        "# A survey\n#a;1,5;-2,25\n#b;3;4\n",
        "# id,lon,lat\n#a,-2.25,1.5\n#b,4,3\n",
        "#id\tlon\tlat\n#a\t-2.25\t1.5\n#b\t4\t3\n",
        "# id lon lat\n#a -2.25 1.5\n#b 4 3\n",
        "# id lon lat\n#a,-2.25,1.5\n#b,4,3\n",
        "# id, lat and lon are in degrees\n#a 1.5 -2.25\n#b 3 4\n",
        "#,lon,lat,id\n1,-2.25,1.5,#a\n2,4,3,#b\n",
    ],
)
def test_hash_sign_may_prefix_an_id_or_a_header(tmp_path, content):
    table = parse_table(tmp_path, content)

    assert table.text["id"] == ["#a", "#b"]
    assert table.numbers["latitude"].tolist() == [1.5, 3]
    assert table.numbers["longitude"].tolist() == [-2.25, 4]


@pytest.mark.parametrize("delimiter", [",", " ", "\t", ";"])
@pytest.mark.parametrize("header", ["lon,lat", "lon lat", "Made in May\nlon, lat"])
def test_numpy_comment_header_sets_the_column_order(tmp_path, delimiter, header):
    path = tmp_path / "table.txt"
    np.savetxt(path, [[1, 2], [3, 4]], delimiter=delimiter, header=header)
    with path.open("a") as file:
        file.write(f"#5{delimiter}6\n")

    assert read_table(path, COLUMNS[1:]).numbers["latitude"].tolist() == [2, 4]


def test_formula_text_is_escaped_on_writing_and_restored_on_reading(tmp_path):
    content = encode_table({"id": ["=1+1"], "lat": [1.5], "lon": [-2.25], "depth": [np.nan]})

    assert content == b"id,lat,lon,depth\n'=1+1,1.5,-2.25,\n"
    assert parse_table(tmp_path, content).text["id"] == ["=1+1"]


def test_table_over_the_size_limit_is_rejected(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "MAX_TABLE_BYTES", 10)

    with pytest.raises(InputError, match="the text exceeds the limit"):
        parse_table(tmp_path, "a,1,2\nb,3,4\n")


def test_cell_over_the_default_csv_field_limit_is_read(tmp_path):
    long_id = "a" * 200_000

    assert parse_table(tmp_path, f"{long_id},1,2\n").text["id"] == [long_id]


def test_line_over_the_length_limit_is_rejected(tmp_path):
    with pytest.raises(InputError, match="line 2: the line exceeds the limit"):
        parse_table(tmp_path, "a,1,2\n" + "1," * MAX_LINE_CHARACTERS)
