from evalens.cli import main

main()
