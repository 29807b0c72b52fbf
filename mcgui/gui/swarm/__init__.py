"""A hundred seeds at once, as cars on one hill."""
