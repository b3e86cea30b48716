//! Seeded faults for processes, links and single messages.
