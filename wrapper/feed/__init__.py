"""The one way out: policy, numbering and masking, then the journal."""
