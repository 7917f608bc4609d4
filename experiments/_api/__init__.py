"""What programs and notebooks use. pandas and matplotlib load only when they are needed."""
