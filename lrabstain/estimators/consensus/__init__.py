"""`Consensus`: a posterior for observations without features. docs/consensus.md has the method."""
