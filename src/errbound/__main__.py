from errbound.cli import main

main()
