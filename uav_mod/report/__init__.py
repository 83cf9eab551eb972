"""A whole flight at a glance: its tracks in hindsight, as tables and as a page."""
