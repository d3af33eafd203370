"""The only code that knows the layout of a results folder, and Zarr."""
