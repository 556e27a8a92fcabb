"""What is done with located objects: output files, register comparison and review."""
