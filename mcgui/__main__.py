from mcgui.cli.main import main

raise SystemExit(main())
