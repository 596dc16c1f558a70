"""The networks and their losses, in torch. Asking never imports this package."""
