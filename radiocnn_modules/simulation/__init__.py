"""Showers, antenna, electronics and background."""
