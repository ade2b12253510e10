"""Agents that a program moves one step at a time."""
