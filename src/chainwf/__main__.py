from chainwf.cli import main

main()
