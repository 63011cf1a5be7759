"""From a config to stored runs. Nothing here knows of plots."""
