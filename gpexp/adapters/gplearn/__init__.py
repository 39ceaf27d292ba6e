"""Watching gplearn's estimators."""
