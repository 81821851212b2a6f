"""Sharing one embedding among several processes."""
