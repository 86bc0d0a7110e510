"""What `clans bench` measures. The command and its JSON are public, and these modules are not."""
