"""Detector descriptions and response tables that are installed with the package."""
