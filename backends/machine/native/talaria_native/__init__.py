"""The part of Talaria that lives in a backend's own CPython. It must run on Python 3.9."""
