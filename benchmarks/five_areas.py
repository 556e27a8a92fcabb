"""The experiment of Mirowski et al. 2018 on five painted areas of Manhattan.

It compares agents that are trained on one area, jointly on all five, and jointly on the first four
and then transferred to the last. Each agent gets the same minutes for each area that it learns.
"""

from pathlib import Path

from common import build_parser, clear_run_directory, paint_manhattan

import streetlore

# Touchdown's graph ends at Midtown, so other areas replace the paper's Central Park and Harlem.
LAT_LON_BY_AREA = {
    "Chinatown": (40.7160, -73.9970),
    "Greenwich Village": (40.7320, -74.0000),
    "East Village": (40.7270, -73.9850),
    "Chelsea": (40.7450, -73.9970),
    "Midtown": (40.7560, -73.9840),
}


def format_scores(run_path: Path, world_path: Path) -> str:
    """Return "success rate / SPL" of the agent at `run_path` in the world at `world_path`."""
    scores = streetlore.courier_score(run_path, world=world_path, controls=False)
    return f"{scores['reached']:.3f} / {scores['spl']:.3f}"


def main() -> None:
    """Train all the agents, and print a Markdown table of their scores in each area."""
    parser = build_parser(__doc__)
    parser.add_argument("--panoramas", type=int, default=400, help="in each area")
    parser.add_argument("--minutes", type=float, default=0.6, help="for each area")
    options = parser.parse_args()
    world_paths = [
        paint_manhattan(options, options.panoramas, lat_lon) for lat_lon in LAT_LON_BY_AREA.values()
    ]

    def train_agent(name: str, paths: list[Path]) -> Path:
        run_path = clear_run_directory(options, name)
        streetlore.courier_train(*paths, out=run_path, minutes=len(paths) * options.minutes)
        return run_path

    single_runs = [train_agent(f"area-{index}", [path]) for index, path in enumerate(world_paths)]
    joint_run = train_agent("five", world_paths)
    source_run = train_agent("four", world_paths[:-1])
    transferred_run = clear_run_directory(options, "four-transferred")
    streetlore.courier_transfer(
        source_run, world_paths[-1], out=transferred_run, minutes=options.minutes
    )

    print("| Area | Single | Joint on five | Joint on four, transferred to the last |")
    print("|---|---|---|---|")
    for area, world_path, single_run in zip(LAT_LON_BY_AREA, world_paths, single_runs, strict=True):
        cells = [format_scores(run, world_path) for run in (single_run, joint_run, transferred_run)]
        print(f"| {area} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
