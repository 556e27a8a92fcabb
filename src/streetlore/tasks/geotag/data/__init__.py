"""The records of the task, and readers of sightings, registers and labelled images."""
