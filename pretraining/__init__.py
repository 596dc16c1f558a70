"""How the checkpoint that ships in the wheel is made. Run `make pretrain DATA=...`."""
