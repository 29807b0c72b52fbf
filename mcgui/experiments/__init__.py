"""The top-level operations of the Python API and the command line: training, evaluating, sweeps and studies."""
