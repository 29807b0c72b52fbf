"""The Compare workspace: many configurations on many seeds, and the gallery of studies."""
