"""Deployments: names that point at policies."""
