"""Virtual machines that teecost launches itself."""
