"""The search over formulas: local search for their structure, and CMA-ES for their constants."""
