"""Batch searches: from files to catalogue."""
