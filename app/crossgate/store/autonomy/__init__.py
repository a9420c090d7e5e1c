"""What earned autonomy and the stop switch keep."""
