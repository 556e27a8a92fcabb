"""The steps of `geotag run`, `solve` and `score`, from input files to results."""
