"""The answers of `gateway_investigate`."""
