from affectjax.cli import main

main(prog_name="affectjax")
