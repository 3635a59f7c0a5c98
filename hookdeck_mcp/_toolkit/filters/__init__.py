"""The JSON filter syntax that Hookdeck's products share, in the dialect of each."""
