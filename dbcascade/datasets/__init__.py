"""Named datasets: bundled, generated, in a local directory or on OpenML."""
