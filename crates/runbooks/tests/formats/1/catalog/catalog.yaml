schema: 1
name: Acme
publishers: [acme]
reviewers:
  sam: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIPTu+L2JWLOxLarlfK//g/OmmbigLpTfqpVd3ai6ZrBN
