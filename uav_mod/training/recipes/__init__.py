"""What `uav-mod train` runs."""
