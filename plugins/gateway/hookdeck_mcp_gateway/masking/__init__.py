"""Which fields and headers of the API's records hold secrets, or text that strangers wrote."""
