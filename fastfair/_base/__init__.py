"""What every layer needs: argument checks, threads, memory, progress, ids and names."""
