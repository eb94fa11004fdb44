"""The nerfr command: one file a subcommand."""
