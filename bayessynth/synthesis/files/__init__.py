"""What a synthesis reads and writes: specs, saved fits and release folders."""
