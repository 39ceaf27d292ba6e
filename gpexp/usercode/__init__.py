"""A user's own Python: `loading` what a setting names, its `projects` of local modules and data, and `seeding` it."""
