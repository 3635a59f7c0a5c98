"""Updates that change only what they name, where the API would replace the whole."""
