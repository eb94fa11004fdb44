"""Ready-made settings, one config file each."""
