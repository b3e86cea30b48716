//! Reads and writes picklock's histories, and reads Jepsen's.
