"""What is built on distances, such as averages."""
