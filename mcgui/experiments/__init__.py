"""Many runs at once: training, sweeps, studies and their reports."""
