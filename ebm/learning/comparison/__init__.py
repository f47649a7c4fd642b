"""Several machines, trained alike on one set of rows and scored side by side."""
