"""What the gate would have said of a local clone's merged pull requests, had every reviewer approved."""
