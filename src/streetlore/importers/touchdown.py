"""Reading Touchdown's street graph: a directory with `nodes.txt` and `links.txt`."""

from pathlib import Path

from streetlore.core.errors import InputError
from streetlore.formats.table_layout import Column
from streetlore.formats.tables import read_table
from streetlore.world.records import Link, Panorama

_GRAPH_FILENAMES = ("nodes.txt", "links.txt")
_HEADING_COLUMN = Column(
    "heading", ("yaw", "panoyawangle", "headingdeg", "yawdeg", "bearing"), limits=(-360, 360)
)
_NODE_COLUMNS = (
    Column("id", ("panoid", "pano", "panoramaid", "node", "nodeid")),
    _HEADING_COLUMN,
    Column("latitude", ("lat", "coordslat"), limits=(-90, 90)),
    Column("longitude", ("lon", "lng", "long", "coordslng"), limits=(-180, 180)),
)
_DATE_COLUMN = Column("panodate", is_free_text=True)
_LINK_COLUMNS = (
    Column("source", ("from", "start", "startpanoid", "sourceid", "fromid")),
    _HEADING_COLUMN,
    Column("target", ("to", "end", "endpanoid", "targetid", "toid")),
)


def find_graph_files(directory: Path) -> dict[str, Path]:
    """Return the graph's files in `directory`, in any letter case, by their lower-case names."""
    return {
        path.name.lower(): path
        for path in directory.glob("*")
        if path.name.lower() in _GRAPH_FILENAMES
    }


def read_graph(directory: Path) -> tuple[list[Panorama], list[Link]]:
    """Read the rows `id,yaw,lat,lon` and `source,heading,target` of the graph in `directory`.

    Returns:
        The nodes and the links in file order, without duplicates and self-loops.
    """
    paths = find_graph_files(directory)
    if missing_names := [name for name in _GRAPH_FILENAMES if name not in paths]:
        raise InputError(
            f"{directory}: there is no {' or '.join(missing_names)} here. "
            "A street graph is a directory with nodes.txt and links.txt."
        )
    nodes_path, links_path = (paths[name] for name in _GRAPH_FILENAMES)
    panoramas = read_nodes(nodes_path)
    node_indices = {panorama.id: node for node, panorama in enumerate(panoramas)}

    table = read_table(links_path, _LINK_COLUMNS)
    if not table.line_numbers:
        raise InputError(f"{links_path}: there are no links. Each row needs: from, heading, to.")
    links = []
    for line_number, source_id, heading_deg, target_id in zip(
        table.line_numbers,
        table.text["source"],
        (table.numbers["heading"] % 360).tolist(),
        table.text["target"],
        strict=True,
    ):
        for pano_id in (source_id, target_id):
            if pano_id not in node_indices:
                raise InputError(
                    f"{links_path}, line {line_number}: the link names {pano_id!r}, which is not "
                    f"in {nodes_path.name}. Add the node or remove the link."
                )
        if source_id != target_id:
            links.append(Link(node_indices[source_id], node_indices[target_id], heading_deg))
    return panoramas, list(dict.fromkeys(links))


def read_nodes(path: Path, *, has_dates: bool = False) -> list[Panorama]:
    """Read the node table at `path`, including any `pano_date` column if `has_dates`."""
    table = read_table(path, (*_NODE_COLUMNS, _DATE_COLUMN) if has_dates else _NODE_COLUMNS)
    panoramas_by_id: dict[str, Panorama] = {}
    for line_number, pano_id, lat, lon, heading_deg, date in zip(
        table.line_numbers,
        table.text["id"],
        table.numbers["latitude"].tolist(),
        table.numbers["longitude"].tolist(),
        (table.numbers["heading"] % 360).tolist(),
        table.text.get(_DATE_COLUMN.name, [""] * len(table.line_numbers)),
        strict=True,
    ):
        panorama = Panorama(
            pano_id, lat, lon, heading_deg, source=path.name.lower(), captured=date or None
        )
        if panoramas_by_id.setdefault(pano_id, panorama) != panorama:
            raise InputError(
                f"{path}, line {line_number}: the id {pano_id!r} is used earlier with other "
                "values. Give each node its own id."
            )
    if not panoramas_by_id:
        raise InputError(f"{path}: there are no nodes. Each row needs: id, yaw, lat, lon.")
    return list(panoramas_by_id.values())
