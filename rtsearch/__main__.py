from rtsearch.cli import main

main()
