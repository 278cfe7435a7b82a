"""From a publisher's markup to sentences, words, facts and the differences between two versions."""
