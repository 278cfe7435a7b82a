"""The Kafka runtime: the core in Faust agents, and the tools around its topics."""
