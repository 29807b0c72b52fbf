"""Users' own programs: running them, checking them and marking them."""
