"""What is shown to people: reports, notes on their input, and descriptions of panels and models."""
