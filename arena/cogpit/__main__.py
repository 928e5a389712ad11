from cogpit.cli import main

main()
