"""The part of Talaria that lives inside the Python sandbox."""
