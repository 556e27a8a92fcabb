"""The networks of the geotag task."""
