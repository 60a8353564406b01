"""The public verbs. Each checks its options, opens a job and hands it on."""
