"""Oracles, generators and builders that several test modules share."""
