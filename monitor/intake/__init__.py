"""From bytes in any newsroom format to valid, normalised revisions, or dead letters that say what is wrong."""
