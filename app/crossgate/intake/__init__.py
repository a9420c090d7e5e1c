"""From a webhook to marks and facts."""
