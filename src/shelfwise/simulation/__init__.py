"""Virtual users: who they are, how they react, and experiments on them."""
