"""Files: configurations, results, weights and saved runs. None of them can hold code."""
