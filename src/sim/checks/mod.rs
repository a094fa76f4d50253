//! Merge checks: mistakes that merge cleanly.
