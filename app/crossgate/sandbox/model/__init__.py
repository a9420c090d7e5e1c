"""What GitHub holds, and the deliveries that its changes send."""
