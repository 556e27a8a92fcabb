"""The types of the API's results, one module for each module of `api`."""
