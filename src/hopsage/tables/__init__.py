"""Files and frames in, files out, and the map between the user's ids and our rows."""
