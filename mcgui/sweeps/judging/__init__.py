"""From runs to scores, intervals, rankings and findings."""
