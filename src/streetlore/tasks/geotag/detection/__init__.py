"""From panoramas to sightings: tiled detection, range estimation and duplicate removal."""
