from bayessynth.cli import main

raise SystemExit(main())
