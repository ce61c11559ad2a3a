"""Distance matrices that are larger than memory, in Zarr stores and on Dask clusters."""
