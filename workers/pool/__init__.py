"""A worker's slots, and its answer to the doctor."""
