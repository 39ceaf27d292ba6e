"""Turning the messages of a watched script into stored runs."""
