"""SEV-SNP attestation reports that are bound to a campaign's runs. See docs/method.md."""
