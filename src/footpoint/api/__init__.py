"""The public calls on arrays: they check options and pick a method."""
