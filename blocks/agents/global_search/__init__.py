"""Agents whose search spans the state space, instead of the neighbourhood of the agent."""
