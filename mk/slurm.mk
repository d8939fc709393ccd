# slurm-dump is a shell script. Building it only fills in the version.
COMMANDS += slurm-dump

$(BIN)/slurm-dump: scripts/slurm-dump
	@mkdir -p $(@D)
	sed 's/^version=source$$/version=$(VERSION)/' $< >$@
	@chmod +x $@
