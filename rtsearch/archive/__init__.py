"""A study as one zip file that is anonymous, and that can be run again."""
