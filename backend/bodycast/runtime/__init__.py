"""What every stage needs of its process: progress, threads, memory and optional libraries."""
