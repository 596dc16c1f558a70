"""Training of the router that ships in the wheel."""
