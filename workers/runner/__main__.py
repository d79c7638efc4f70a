import sys

from workers.runner.answering import serve

serve(int(sys.argv[1]))
