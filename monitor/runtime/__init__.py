"""Join the stages and run them: in memory, over SQLite, or on Kafka."""
