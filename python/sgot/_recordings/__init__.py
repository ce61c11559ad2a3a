"""Arrays, frames and time stamps, turned into evenly sampled series."""
