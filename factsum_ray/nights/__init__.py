"""What the nightly job stores: pinned runs, the index of claims and dated results."""
