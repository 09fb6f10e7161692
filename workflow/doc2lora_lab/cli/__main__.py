from doc2lora_lab.cli import main

main()
