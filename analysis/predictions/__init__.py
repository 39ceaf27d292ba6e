"""The theory of whole generations beside what followed: `expectations`, their parts (`inheritance`), and a `digest`."""
