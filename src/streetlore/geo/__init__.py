"""Pure geometry: the sphere, map projections, camera models and line noding."""
