"""The Ocelot paper's analyses, on a user's own panel and scores."""
