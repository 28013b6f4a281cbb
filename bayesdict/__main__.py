"""``python -m bayesdict`` is the ``bayesdict`` command."""

from bayesdict.cli import main

raise SystemExit(main())
