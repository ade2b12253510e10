"""The sections of a report. Each builder yields its section's parts, or nothing if the section does not apply."""
