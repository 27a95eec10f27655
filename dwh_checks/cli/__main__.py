from dwh_checks.cli import main

main()
