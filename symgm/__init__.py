"""symgm."""
