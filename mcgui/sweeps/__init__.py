"""Many runs on the same seeds: their plan, the one scheduler, their files, and what they show."""
