from tercel.cli.main import main

main()
