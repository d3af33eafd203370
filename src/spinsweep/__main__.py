from spinsweep.cli.main import main

main()
