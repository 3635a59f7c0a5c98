from hookdeck_mcp._cli.main import main

main()
