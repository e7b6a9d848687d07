"""What the assignment wants handed in. `drive.py` and `requirements.txt` are copied as they are."""
