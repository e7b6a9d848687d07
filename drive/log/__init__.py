"""driving_log.csv: its definition, reader and writer."""
