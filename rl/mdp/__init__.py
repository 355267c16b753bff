"""Reads users' MDPs, from JSON and from spreadsheets. No torch."""
