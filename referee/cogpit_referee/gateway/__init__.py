"""What a seat calls: it screens, limits and meters each request, and hands it to the model service."""
