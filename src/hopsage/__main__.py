from hopsage.cli.app import main

main()
