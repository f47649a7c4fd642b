"""NetKet's operators as terms, and what follows from them: signs and symmetries."""
