"""Reading users' text and tables, and writing files that appear whole or not at all."""
