from pseudosiamese.cli import main

main()
