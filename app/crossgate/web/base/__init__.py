"""What the pages, the API and set-up share: access, requests, parameters and rendering."""
