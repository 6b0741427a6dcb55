"""What only the defect detector needs."""
