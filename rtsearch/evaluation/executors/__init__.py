"""Back ends that run tasks: local threads or a Dask cluster."""
