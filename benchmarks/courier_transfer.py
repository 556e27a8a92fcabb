"""MultiCityNav with guided learning on two painted towns, then transferred to a third."""

from common import build_parser, clear_run_directory, paint_town, print_result

import streetlore

SOURCE_TOWN_SEEDS = (11, 12)
TARGET_TOWN_SEED = 13
TRAIN_MINUTES = 6
TRANSFER_MINUTES = 2


def main() -> None:
    """Train, transfer, and print the scores in the new town and in the first."""
    options = build_parser(__doc__).parse_args()
    source_towns = [paint_town(options, seed) for seed in SOURCE_TOWN_SEEDS]
    target_town = paint_town(options, TARGET_TOWN_SEED)
    joint_run = clear_run_directory(options, "joint")
    transferred_run = clear_run_directory(options, "transferred")

    train_report = streetlore.courier_train(*source_towns, out=joint_run, minutes=TRAIN_MINUTES)
    print_result("train", train_report)
    transfer_report = streetlore.courier_transfer(
        joint_run, target_town, out=transferred_run, minutes=TRANSFER_MINUTES
    )
    print_result("transfer", transfer_report)

    print_result("new town", streetlore.courier_score(transferred_run))
    scores_before = streetlore.courier_score(joint_run, world=source_towns[0])
    scores_after = streetlore.courier_score(transferred_run, world=source_towns[0])
    print_result("first town", scores_after)
    print_result("its scores are unchanged", scores_before == scores_after)


if __name__ == "__main__":
    main()
