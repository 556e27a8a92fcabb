"""Learning from reward alone on a painted town of 400 panoramas."""

from common import build_parser, clear_run_directory, paint_town, print_result

import streetlore

TOWN_SEED = 21


def main() -> None:
    """Train and score an agent, and print both results."""
    parser = build_parser(__doc__)
    parser.add_argument("--method", choices=["impala", "ppo"], default="impala")
    parser.add_argument("--minutes", type=float, default=15)
    options = parser.parse_args()
    world_path = paint_town(options, TOWN_SEED)
    run_path = clear_run_directory(options, options.method)
    train_report = streetlore.courier_train(
        world_path, out=run_path, method=options.method, minutes=options.minutes
    )
    print_result("train", train_report)
    print_result("score", streetlore.courier_score(run_path))


if __name__ == "__main__":
    main()
