"""Named tables in, named results out."""
