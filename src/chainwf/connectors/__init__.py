"""Sources and sinks. A source describes a scan for the engine, or decodes to Arrow itself."""
