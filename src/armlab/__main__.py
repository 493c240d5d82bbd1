from armlab.cli.main import main

main(prog_name="armlab")
