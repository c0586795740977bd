"""Migrations: what earlier releases stored, brought to the form that it has today."""
