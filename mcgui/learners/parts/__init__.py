"""What learners are made of: their three families, action-value functions, traces and the policy."""
