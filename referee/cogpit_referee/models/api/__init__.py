"""One request to a provider over HTTP, with its answer or its error in the form of the Messages API."""
