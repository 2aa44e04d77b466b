"""The machinery of test_lose_nothing.py."""
