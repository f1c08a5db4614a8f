"""The array containers that every layer shares. Units are NuRadioReco's."""
