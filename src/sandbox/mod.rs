//! Runs a process confined.
