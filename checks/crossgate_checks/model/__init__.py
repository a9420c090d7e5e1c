"""The values that a decision is made from. They are stored, so new fields need defaults."""
