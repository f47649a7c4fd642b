"""All compiled code. Arrays in, arrays out; callers check the input."""
