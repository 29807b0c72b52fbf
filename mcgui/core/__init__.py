"""What every layer shares: compiling, parameter declarations, records and random numbers."""
