"""Compare: many seeds of many configurations, and the gallery of studies."""
