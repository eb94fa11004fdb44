"""The page of `nerfr label`, served as it stands."""
