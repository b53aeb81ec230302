"""Holding a launch's arguments against the kernel's declared types, and packing them."""
