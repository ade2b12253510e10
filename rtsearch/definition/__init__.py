"""Study definitions: the file schema, the groups of problems and the spaces of algorithms."""
