"""HDF5 archives: kinds, safe writes and provenance."""
