"""The compiled code that touches rows."""
