"""What a call gets where it does not say. The pytest plugin's options change these."""

device = "h100"
schedule: int | None = None
