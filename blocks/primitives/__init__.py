"""Records, state tables and rules that all agents share."""
