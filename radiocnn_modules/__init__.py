"""Find and clean the radio pulses of cosmic-ray air showers with NuRadioReco."""
