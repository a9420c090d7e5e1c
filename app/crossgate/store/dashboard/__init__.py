"""The queries of the dashboard and of replays. They only read, and the rest of `store` never imports them."""
