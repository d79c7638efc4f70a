"""`roadie doctor`'s checks. They claim no job, and tell lets.dj nothing that it hasn't been told already."""
