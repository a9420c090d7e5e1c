"""From no app at all to a required check: registration, a starting policy and the ruleset."""
