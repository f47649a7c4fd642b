"""States to and from NetKet."""
