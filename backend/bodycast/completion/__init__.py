"""KBody's completion (§3.2): a partial photo's person is made whole, and detected again."""
