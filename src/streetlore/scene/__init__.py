"""The ray caster, which renders simple solids as a panorama, label masks and a depth map."""
