"""Policy networks that follow instructions."""
