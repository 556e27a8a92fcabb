"""Guided learning on 2,000 painted nodes of Manhattan, with the default settings."""

from common import build_parser, clear_run_directory, paint_manhattan, print_result

import streetlore
from streetlore.api.options import parse_lat_lon

PANORAMA_COUNT = 2000
GREENWICH_VILLAGE_LAT_LON = (40.733, -74.001)


def main() -> None:
    """Train and score an agent, and print both results."""
    parser = build_parser(__doc__)
    parser.add_argument(
        "--around", type=parse_lat_lon, default=GREENWICH_VILLAGE_LAT_LON, help="LAT,LON"
    )
    parser.add_argument("--minutes", type=float, default=10)
    options = parser.parse_args()
    world_path = paint_manhattan(options, PANORAMA_COUNT, options.around)
    run_path = clear_run_directory(options, "manhattan")
    train_report = streetlore.courier_train(world_path, out=run_path, minutes=options.minutes)
    print_result("train", train_report)
    print_result("score", streetlore.courier_score(run_path))


if __name__ == "__main__":
    main()
