"""Forms generated from the parameter declarations."""
