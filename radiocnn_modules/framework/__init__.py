"""NuRadioReco's events, stations and detectors to and from arrays."""
