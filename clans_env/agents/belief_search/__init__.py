"""Reading a known policy: what its moves say of its cards, and the best moves given that."""
