"""Playing in words: a turn as a prompt, a reply as a move, and the policy that joins them."""
