"""What must not be stored or served: secrets and personal data."""
