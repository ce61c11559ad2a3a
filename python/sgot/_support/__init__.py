"""What every other folder needs: checks, threads, progress, tables and safe writes."""
