"""Shapes the data of a result: pages, slim rows and cuts."""
