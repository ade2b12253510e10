"""Translates an algorithm to one C or C# source file."""
