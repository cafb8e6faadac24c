"""From losses, and what was paid for, to a Certificate. No other package makes one."""
