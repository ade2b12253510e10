"""Images, animations and move tables of single runs."""
