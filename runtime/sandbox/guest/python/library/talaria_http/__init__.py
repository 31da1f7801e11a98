"""What `talaria.http_clients` gives each HTTP client in place of the network. It runs on Python 3.9 or later."""
