"""What every role shares, and the `roadie` command."""

import gc

# At the default of 700, a quarter of every process's start goes on collecting while it imports.
gc.set_threshold(5000)
