from sgot.cli import main

main()
