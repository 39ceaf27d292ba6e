"""Stored runs in; tables, verdicts, figures and reports out."""
