"""Algorithm configuration: samplers propose algorithms, and intensifiers decide which runs evaluate them."""
