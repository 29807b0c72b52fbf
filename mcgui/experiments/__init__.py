"""What users start: training, sweeps and studies."""
