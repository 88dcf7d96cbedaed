import sys

from tfkge.cli import main

sys.exit(main())
