"""From labelled Docs and settings to a tagger: the trainer, its corpora, trials and presets."""
