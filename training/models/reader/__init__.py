"""Fine-tune the reader, and calibrate its score."""
