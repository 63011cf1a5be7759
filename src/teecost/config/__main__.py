import sys

from teecost.config.syntax import main

main(sys.argv[1:])
