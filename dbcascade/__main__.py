from dbcascade.cli import main

main()
