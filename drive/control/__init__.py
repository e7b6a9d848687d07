"""From a telemetry message to a command."""
