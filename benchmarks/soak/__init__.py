"""A long seeded party with cancellations and faults, after which nothing may be lost, broken or left behind."""
