"""What a person at the table is told and may type, with no input or output."""
