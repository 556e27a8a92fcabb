"""The `world blur` command: planning, previewing and committing the blurring of each photo."""
