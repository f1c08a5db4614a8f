"""Sphinx's settings for the manual."""

project = "radiocnn"
extensions = ["myst_parser"]
myst_heading_anchors = 3
exclude_patterns = ["_build"]
html_theme_options = {"description": "Find and clean air-shower radio pulses", "page_width": "1100px"}
